<!-- The private Kafka broker runs on the tests' class path, and would otherwise log at DEBUG. -->
<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%d{HH:mm:ss.SSS} %-5level %logger{20} %msg%n</pattern>
    </encoder>
  </appender>
  <logger name="org.apache.kafka.clients" level="ERROR"/>
  <logger name="dev.rideout" level="INFO"/>
  <root level="WARN">
    <appender-ref ref="console"/>
  </root>
</configuration>

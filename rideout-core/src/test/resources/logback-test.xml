<configuration>
  <!-- Tests that read the log attach an appender of their own. -->
  <root level="INFO"/>
</configuration>

# PostgreSQL and Kafka. The URL is the ordinary one: the starter protects the data source as it is.
spring:
  datasource:
    url: jdbc:postgresql://127.0.0.1:5432/shop
    username: shop
  kafka.bootstrap-servers: 127.0.0.1:9092

rideout.relay.destinations.events:
  kind: kafka
  topics: paid-orders

logging.level.org.apache.kafka: warn

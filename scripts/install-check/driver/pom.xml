<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>driver</artifactId>
  <version>1</version>
  <description>Names the driver alone, to see what comes with it.</description>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.rideout</groupId>
        <artifactId>rideout-bom</artifactId>
        <version>@rideout.version@</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>dev.rideout</groupId>
      <artifactId>rideout-jdbc</artifactId>
    </dependency>
  </dependencies>
</project>

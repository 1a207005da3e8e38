<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.heddle</groupId>
    <artifactId>heddle-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>heddle-core</artifactId>
  <name>${project.artifactId}</name>
  <description>The Heddle runtime.</description>

  <properties>
    <heddle.unpublished>false</heddle.unpublished>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.jctools</groupId>
      <artifactId>jctools-core-jdk11</artifactId>
      <version>4.0.7</version>
    </dependency>
    <dependency>
      <groupId>dev.heddle</groupId>
      <artifactId>heddle-testkit</artifactId>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.5.1</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <profiles>
    <!-- Some races show only in optimised code, so the full check runs the JVM as users do. -->
    <profile>
      <id>full</id>
      <properties>
        <test.jvm.tuning />
      </properties>
    </profile>
  </profiles>
</project>

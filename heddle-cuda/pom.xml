<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.heddle</groupId>
    <artifactId>heddle-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>heddle-cuda</artifactId>
  <name>${project.artifactId}</name>
  <description>The device back end for NVIDIA GPUs.</description>

  <properties>
    <heddle.unpublished>false</heddle.unpublished>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.heddle</groupId>
      <artifactId>heddle-core</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.heddle</groupId>
      <artifactId>heddle-testkit-device</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <configuration>
          <!-- It has no API, so the page of the module is all. -->
          <sourceFileIncludes>module-info.java</sourceFileIncludes>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.heddle</groupId>
    <artifactId>heddle-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>heddle-bom</artifactId>
  <packaging>pom</packaging>
  <name>${project.artifactId}</name>
  <description>Keeps Heddle's modules at one version.</description>

  <properties>
    <heddle.unpublished>false</heddle.unpublished>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.heddle</groupId>
        <artifactId>heddle-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heddle</groupId>
        <artifactId>heddle-opencl</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heddle</groupId>
        <artifactId>heddle-cuda</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heddle</groupId>
        <artifactId>heddle-mpi</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heddle</groupId>
        <artifactId>heddle-linalg</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heddle</groupId>
        <artifactId>heddle-cli</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
        <configuration>
          <pomElements>
            <dependencies>remove</dependencies>
            <dependencyManagement>interpolate</dependencyManagement>
          </pomElements>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>

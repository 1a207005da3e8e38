<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.heddle</groupId>
    <artifactId>heddle-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>heddle-linalg</artifactId>
  <name>${project.artifactId}</name>
  <description>Sparse Cholesky factorisation and Matrix Market files.</description>

  <properties>
    <heddle.unpublished>false</heddle.unpublished>
    <test.jvm.flags>--add-modules jdk.incubator.vector</test.jvm.flags>
    <!-- The Vector API needs the optimising compiler. -->
    <test.jvm.tuning />
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.heddle</groupId>
      <artifactId>heddle-core</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.heddle</groupId>
      <artifactId>heddle-testkit</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.heddle</groupId>
      <artifactId>heddle-testkit-device</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.heddle</groupId>
      <artifactId>heddle-opencl</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.heddle</groupId>
      <artifactId>heddle-cuda</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.heddle</groupId>
  <artifactId>heddle-parent</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>

  <name>Heddle</name>
  <description>A task-graph runtime for Java.</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <modules>
    <module>heddle-bom</module>
    <module>testkit</module>
    <module>heddle-core</module>
    <module>testkit-device</module>
    <module>heddle-opencl</module>
    <module>heddle-cuda</module>
    <module>heddle-mpi</module>
    <module>graph-tests</module>
    <module>heddle-linalg</module>
    <module>heddle-cli</module>
    <module>examples</module>
    <module>bench</module>
    <module>kernel-check</module>
    <module>api-check</module>
    <module>stress</module>
  </modules>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <!-- False in the modules that are published, each with its sources, its Javadoc and a pom that stands alone. -->
    <heddle.unpublished>true</heddle.unpublished>
    <maven.install.skip>${heddle.unpublished}</maven.install.skip>
    <maven.deploy.skip>${heddle.unpublished}</maven.deploy.skip>
    <!-- True in the full check: a test whose component is missing fails instead of skipping. -->
    <heddle.test.require-all>false</heddle.test.require-all>
    <!-- Most tests end before the optimising compiler pays off, and take half the CPU time without it. -->
    <test.jvm.tuning>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</test.jvm.tuning>
    <!-- Set by modules that use the Vector API. -->
    <test.jvm.flags />
    <errorprone.flags>-Xplugin:ErrorProne -XepExcludedPaths:.*/target/.*</errorprone.flags>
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
        <artifactId>heddle-opencl</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heddle</groupId>
        <artifactId>heddle-testkit-device</artifactId>
        <version>${project.version}</version>
        <scope>test</scope>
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
      <dependency>
        <groupId>dev.heddle</groupId>
        <artifactId>heddle-testkit</artifactId>
        <version>${project.version}</version>
        <scope>test</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.1</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-clean-plugin</artifactId>
        <version>3.4.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.5.1</version>
        <configuration>
          <archive>
            <manifest>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.16.0</version>
        <configuration>
          <compilerArgs>
            <!-- "module" warns of qualified exports to our own modules, which are built later. -->
            <arg>-Xlint:all,-processing,-incubating,-module</arg>
          </compilerArgs>
        </configuration>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <useModulePath>false</useModulePath>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.6.1</version>
        <configuration>
          <useModulePath>false</useModulePath>
          <argLine>--enable-native-access=ALL-UNNAMED ${test.jvm.tuning} ${test.jvm.flags}</argLine>
          <systemPropertyVariables>
            <heddle.test.root>${maven.multiModuleProjectDirectory}</heddle.test.root>
            <heddle.test.require-all>${heddle.test.require-all}</heddle.test.require-all>
            <junit.jupiter.execution.timeout.default>120s</junit.jupiter.execution.timeout.default>
            <junit.jupiter.execution.timeout.thread.mode.default>SEPARATE_THREAD</junit.jupiter.execution.timeout.thread.mode.default>
            <junit.jupiter.execution.timeout.threaddump.enabled>true</junit.jupiter.execution.timeout.threaddump.enabled>
          </systemPropertyVariables>
        </configuration>
      </plugin>
      <!-- What only publishing needs is made at "verify", so that "package" stays quick. -->
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
        <version>3.4.0</version>
        <configuration>
          <skipSource>${heddle.unpublished}</skipSource>
        </configuration>
        <executions>
          <execution>
            <phase>verify</phase>
            <goals>
              <goal>jar-no-fork</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <version>3.12.0</version>
        <configuration>
          <skip>${heddle.unpublished}</skip>
          <doclint>all,-missing</doclint>
          <quiet>true</quiet>
          <!-- Exported, but only to our own modules. -->
          <excludePackageNames>*.internal:*.spi</excludePackageNames>
          <detectOfflineLinks>false</detectOfflineLinks>
          <additionalOptions>--no-fonts</additionalOptions>
          <additionalJOptions>
            <option>-J-XX:TieredStopAtLevel=1</option>
            <option>-J-XX:+UseSerialGC</option>
          </additionalJOptions>
        </configuration>
        <executions>
          <execution>
            <phase>verify</phase>
            <goals>
              <goal>jar</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
        <!-- The newest that runs on Maven 3.8. -->
        <version>1.8.0</version>
        <configuration>
          <skip>${heddle.unpublished}</skip>
          <outputDirectory>${project.build.directory}</outputDirectory>
          <updatePomFile>true</updatePomFile>
          <pomElements>
            <name>resolve</name>
            <description>resolve</description>
          </pomElements>
        </configuration>
        <executions>
          <execution>
            <phase>verify</phase>
            <goals>
              <goal>flatten</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-install-plugin</artifactId>
        <version>3.1.4</version>
      </plugin>
      <plugin>
        <artifactId>maven-deploy-plugin</artifactId>
        <version>3.1.4</version>
      </plugin>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <java>
            <googleJavaFormat>
              <version>1.36.1</version>
            </googleJavaFormat>
          </java>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Error Prone on all code, NullAway on the source, and every warning an error. -->
    <profile>
      <id>lint</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs combine.children="append">
                <arg>-Werror</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths combine.children="append">
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.53.0</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>0.14.4</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone.flags} -Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=dev.heddle -XepOpt:NullAway:JSpecifyMode=true</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone.flags} -Xep:NullAway:OFF -XepOpt:NullAway:AnnotatedPackages=dev.heddle</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>

<!-- Only lists the broker, so that Maven fetches it with all that it needs. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>qss</groupId>
  <artifactId>test-broker</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.1.0</version>
    </dependency>
  </dependencies>
</project>

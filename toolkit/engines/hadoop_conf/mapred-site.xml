<?xml version="1.0"?>
<configuration>
  <!-- The client polls every 1 or 5 s by default, which would round each run's time up to that. -->
  <property><name>mapreduce.client.completion.pollinterval</name><value>50</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>50</value></property>
  <!-- A killed job leaves its staging files behind: keep them in the folder that we remove. -->
  <property><name>mapreduce.jobtracker.staging.root.dir</name><value>${hadoop.tmp.dir}/mapred/staging</value></property>
</configuration>

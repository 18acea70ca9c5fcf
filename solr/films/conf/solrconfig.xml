<?xml version="1.0" encoding="UTF-8"?>
<config>
  <luceneMatchVersion>9.0</luceneMatchVersion>

  <updateHandler class="solr.DirectUpdateHandler2">
    <updateLog/>
    <!-- Keeps the log short during a long load. Documents show at the load's own commit. -->
    <autoCommit>
      <maxTime>60000</maxTime>
      <openSearcher>false</openSearcher>
    </autoCommit>
  </updateHandler>

  <query>
    <filterCache size="512"/>
    <documentCache size="16384"/>
    <enableLazyFieldLoading>true</enableLazyFieldLoading>
  </query>

  <requestDispatcher>
    <httpCaching never304="true"/>
  </requestDispatcher>

  <requestHandler name="/select" class="solr.SearchHandler">
    <lst name="defaults">
      <str name="defType">edismax</str>
      <str name="qf">name directed_by genre</str>
    </lst>
  </requestHandler>
</config>

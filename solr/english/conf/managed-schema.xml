<?xml version="1.0" encoding="UTF-8"?>
<!-- The start of a collection whose fields `tuner index` infers: it adds them to a copy. -->
<schema name="tuner-inferred" version="1.6">
  <fieldType name="text" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="englishPossessive"/>
      <filter name="lowercase"/>
      <filter name="stop"/>
      <filter name="asciiFolding"/>
      <filter name="porterStem"/>
    </analyzer>
  </fieldType>
  <fieldType name="string" class="solr.StrField" docValues="true" sortMissingLast="true"/>
  <fieldType name="boolean" class="solr.BoolField" docValues="true" sortMissingLast="true"/>
  <fieldType name="integer" class="solr.LongPointField" docValues="true"/>
  <fieldType name="decimal" class="solr.DoublePointField" docValues="true"/>
  <fieldType name="date" class="solr.DatePointField" docValues="true"/>
  <fieldType name="location" class="solr.LatLonPointSpatialField" docValues="true"/>

  <uniqueKey>id</uniqueKey>
  <field name="id" type="string" required="true"/>
  <field name="_version_" type="integer" indexed="false" stored="false"/>
</schema>

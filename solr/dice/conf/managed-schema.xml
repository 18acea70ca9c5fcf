<?xml version="1.0" encoding="UTF-8"?>
<schema name="dice" version="1.6">
  <!-- No stemming and no stop words: Dice's judgements were picked from the results of such an index. -->
  <fieldType name="text" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="englishPossessive"/>
      <filter name="lowercase"/>
    </analyzer>
  </fieldType>
  <fieldType name="string" class="solr.StrField" docValues="true"/>
  <fieldType name="integer" class="solr.LongPointField" docValues="true"/>
  <fieldType name="location" class="solr.LatLonPointSpatialField" docValues="true"/>

  <uniqueKey>id</uniqueKey>
  <field name="id" type="string" required="true"/>
  <field name="_version_" type="integer" indexed="false" stored="false"/>
  <field name="jobTitle" type="text"/>
  <field name="jobSkills" type="text" multiValued="true"/>
  <field name="employer" type="text"/>
  <field name="city" type="text"/>
  <field name="state" type="text"/>
  <field name="geoCode" type="location"/>
</schema>

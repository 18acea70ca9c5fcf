<?xml version="1.0" encoding="UTF-8"?>
<schema name="films" version="1.6">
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
  <fieldType name="string" class="solr.StrField" docValues="true"/>
  <fieldType name="integer" class="solr.LongPointField" docValues="true"/>
  <fieldType name="date" class="solr.DatePointField" docValues="true"/>

  <uniqueKey>id</uniqueKey>
  <field name="id" type="string" required="true"/>
  <field name="_version_" type="integer" indexed="false" stored="false"/>
  <field name="name" type="text"/>
  <field name="directed_by" type="text" multiValued="true"/>
  <field name="genre" type="text" multiValued="true"/>
  <field name="initial_release_date" type="date"/>
</schema>

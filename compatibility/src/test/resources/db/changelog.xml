<?xml version="1.0" encoding="UTF-8"?>
<databaseChangeLog xmlns="http://www.liquibase.org/xml/ns/dbchangelog" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
                   xsi:schemaLocation="http://www.liquibase.org/xml/ns/dbchangelog http://www.liquibase.org/xml/ns/dbchangelog/dbchangelog-latest.xsd">
  <changeSet id="1" author="test">
    <createTable tableName="step">
      <column name="name" type="varchar(10)"/>
    </createTable>
  </changeSet>
  <changeSet id="2" author="test">
    <preConditions>
      <tableExists tableName="step"/>
    </preConditions>
    <sql>INSERT INTO step VALUES ('2a')</sql>
    <sql>INSERT INTO step VALUES ('2b')</sql>
  </changeSet>
  <changeSet id="3" author="test">
    <sql>INSERT INTO step VALUES ('3')</sql>
  </changeSet>
</databaseChangeLog>

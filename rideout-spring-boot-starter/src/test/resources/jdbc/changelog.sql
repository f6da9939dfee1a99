--liquibase formatted sql
--changeset shop:1
CREATE TABLE by_liquibase (id int PRIMARY KEY);

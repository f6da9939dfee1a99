CREATE TABLE by_flyway (id int PRIMARY KEY);

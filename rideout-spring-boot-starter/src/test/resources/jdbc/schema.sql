CREATE TABLE by_script (id int PRIMARY KEY);

CREATE DATABASE IF NOT EXISTS `rideout`;

CREATE TABLE IF NOT EXISTS `rideout`.rideout_commit_guard (
    connection_id BINARY(16) NOT NULL,
    seq BIGINT NOT NULL,
    issued_ms BIGINT NOT NULL,
    committed BOOLEAN NOT NULL,
    fences INT NOT NULL,
    PRIMARY KEY (connection_id, seq)) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS `rideout`.rideout_guard_format (
    only_row BOOLEAN PRIMARY KEY,
    version INT NOT NULL,
    installation CHAR(12) CHARACTER SET ascii NOT NULL,
    complete_since_ms BIGINT NOT NULL,
    swept_ms BIGINT NOT NULL) ENGINE = InnoDB;

INSERT INTO `rideout`.rideout_guard_format
    VALUES (TRUE, 1, LEFT(SHA2(CONCAT(RAND(), NOW(6)), 256), 12),
            UNIX_TIMESTAMP() * 1000, UNIX_TIMESTAMP() * 1000)
    ON DUPLICATE KEY UPDATE only_row = TRUE;


CREATE SCHEMA IF NOT EXISTS rideout;

CREATE TABLE IF NOT EXISTS rideout.outbox_format (
    part VARCHAR(32) PRIMARY KEY,
    version INTEGER NOT NULL) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

INSERT INTO rideout.outbox_format SELECT 'outbox', 0 FROM (SELECT 1 AS n) one
    WHERE NOT EXISTS (SELECT 1 FROM rideout.outbox_format WHERE part = 'outbox');

CREATE TABLE IF NOT EXISTS rideout.outbox (
    seq BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    id CHAR(36) NOT NULL DEFAULT (UUID()),
    aggregatetype VARCHAR(255) NOT NULL,
    aggregateid VARCHAR(255),
    type VARCHAR(255),
    headers MEDIUMTEXT,
    payload MEDIUMBLOB NOT NULL,
    added_ms BIGINT NOT NULL DEFAULT ((TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(3)) DIV 1000)),
    CONSTRAINT outbox_size CHECK (
        OCTET_LENGTH(payload) <= 8388608 AND OCTET_LENGTH(headers) <= 65536)) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS rideout.outbox_router (
    only_row INTEGER PRIMARY KEY,
    last_pos BIGINT NOT NULL) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

INSERT INTO rideout.outbox_router SELECT 1, 0 FROM (SELECT 1 AS n) one
    WHERE NOT EXISTS (SELECT 1 FROM rideout.outbox_router WHERE only_row = 1);

CREATE TABLE IF NOT EXISTS rideout.outbox_destination (
    destination BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    name VARCHAR(64) NOT NULL UNIQUE,
    epoch BIGINT NOT NULL) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS rideout.outbox_topic (
    destination BIGINT NOT NULL,
    topic VARCHAR(255) NOT NULL,
    PRIMARY KEY (destination, topic)) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS rideout.outbox_claim (
    destination BIGINT NOT NULL,
    relay VARCHAR(36) NOT NULL,
    lanes INTEGER NOT NULL,
    beat BIGINT NOT NULL,
    expires_ms BIGINT NOT NULL,
    PRIMARY KEY (destination, relay)) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS rideout.outbox_pending (
    destination BIGINT NOT NULL,
    pos BIGINT NOT NULL,
    key_hash INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    id CHAR(36) NOT NULL,
    aggregatetype VARCHAR(255) NOT NULL,
    aggregateid VARCHAR(255),
    type VARCHAR(255),
    headers MEDIUMTEXT,
    payload MEDIUMBLOB NOT NULL,
    added_ms BIGINT NOT NULL,
    due_ms BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (destination, pos)) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS rideout.outbox_dead (
    destination BIGINT NOT NULL,
    pos BIGINT NOT NULL,
    key_hash INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    id CHAR(36) NOT NULL,
    aggregatetype VARCHAR(255) NOT NULL,
    aggregateid VARCHAR(255),
    type VARCHAR(255),
    headers MEDIUMTEXT,
    payload MEDIUMBLOB NOT NULL,
    added_ms BIGINT NOT NULL,
    holds_key BOOLEAN NOT NULL,
    parked_ms BIGINT NOT NULL,
    error MEDIUMTEXT NOT NULL,
    detail MEDIUMTEXT NOT NULL,
    PRIMARY KEY (destination, pos),
    INDEX outbox_dead_key (key_hash, destination),
    INDEX outbox_dead_id (id)) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS rideout.outbox_unwanted (
    pos BIGINT NOT NULL,
    id CHAR(36) NOT NULL,
    aggregatetype VARCHAR(255) NOT NULL,
    aggregateid VARCHAR(255),
    type VARCHAR(255),
    headers MEDIUMTEXT,
    payload MEDIUMBLOB NOT NULL,
    added_ms BIGINT NOT NULL,
    PRIMARY KEY (pos)) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

UPDATE rideout.outbox_format SET version = 1 WHERE part = 'outbox' AND version < 1;

INSERT INTO rideout.outbox_format SELECT 'jobs', 0 FROM (SELECT 1 AS n) one
    WHERE NOT EXISTS (SELECT 1 FROM rideout.outbox_format WHERE part = 'jobs');

CREATE TABLE IF NOT EXISTS rideout.outbox_job (
    seq BIGINT NOT NULL AUTO_INCREMENT,
    id CHAR(36) NOT NULL DEFAULT (UUID()),
    type VARCHAR(255) NOT NULL,
    slot VARCHAR(255) NOT NULL DEFAULT (UUID()),
    unique_key VARCHAR(255),
    headers MEDIUMTEXT,
    payload MEDIUMBLOB NOT NULL,
    added_ms BIGINT NOT NULL DEFAULT ((TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(3)) DIV 1000)),
    due_ms BIGINT NOT NULL DEFAULT ((TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(3)) DIV 1000)),
    state INTEGER NOT NULL DEFAULT 0,
    claim BIGINT NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    outages INTEGER NOT NULL DEFAULT 0,
    suspicion INTEGER NOT NULL DEFAULT 0,
    dropped INTEGER NOT NULL DEFAULT 0,
    error MEDIUMTEXT,
    detail MEDIUMTEXT,
    PRIMARY KEY (type, slot),
    CONSTRAINT outbox_job_size CHECK (
        OCTET_LENGTH(payload) <= 8388608 AND OCTET_LENGTH(headers) <= 65536),
    INDEX outbox_job_seq (seq),
    INDEX outbox_job_due (state, type, due_ms, seq)) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

UPDATE rideout.outbox_format SET version = 1 WHERE part = 'jobs' AND version < 1;

INSERT INTO rideout.outbox_format SELECT 'inbox', 0 FROM (SELECT 1 AS n) one
    WHERE NOT EXISTS (SELECT 1 FROM rideout.outbox_format WHERE part = 'inbox');

CREATE TABLE IF NOT EXISTS rideout.inbox (
    consumer VARBINARY(765) NOT NULL,
    message_id VARBINARY(765) NOT NULL,
    expires_ms BIGINT NOT NULL,
    PRIMARY KEY (consumer, message_id),
    INDEX inbox_expiry (expires_ms)) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

UPDATE rideout.outbox_format SET version = 1 WHERE part = 'inbox' AND version < 1;

package dev.rideout.spring.jdbc;

import org.springframework.data.jpa.repository.JpaRepository;

interface Items extends JpaRepository<Item, Long> {
    Item findByName(String name);
}

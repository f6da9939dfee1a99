package dev.rideout.spring.rerun;

import dev.rideout.spring.CallsDependency;
import dev.rideout.spring.RetryTransaction;
import jakarta.persistence.CascadeType;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Embeddable;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.MapsId;
import jakarta.persistence.OneToMany;
import jakarta.persistence.PrePersist;
import jakarta.persistence.PreUpdate;
import jakarta.persistence.Transient;
import jakarta.persistence.Version;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Import;
import org.springframework.data.domain.AbstractAggregateRoot;
import org.springframework.data.domain.Persistable;
import org.springframework.data.jdbc.repository.config.AbstractJdbcConfiguration;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.transaction.annotation.Transactional;

/** An application whose entities are changed by being saved, in each way that JPA and Spring Data JDBC have. */
@EnableAutoConfiguration
@EnableJpaRepositories(considerNestedRepositories = true)
@Import({Shop.Service.class, AbstractJdbcConfiguration.class})
class Shop {
    @Entity(name = "customer")
    static class Customer extends AbstractAggregateRoot<Customer> {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        @Nullable
        Long id;

        @Version
        @Nullable
        Integer version;

        String name = "";
        int visits;

        @ManyToOne(fetch = FetchType.LAZY)
        @Nullable
        Customer referrer;

        @OneToMany(mappedBy = "customer", cascade = CascadeType.ALL, orphanRemoval = true)
        List<Address> addresses = new ArrayList<>();

        @ElementCollection
        Set<String> tags = new HashSet<>();

        @Transient
        int updates;

        @PreUpdate
        void countUpdate() {
            updates++;
        }

        static Customer named(String name) {
            Customer customer = new Customer();
            customer.name = name;
            customer.registerEvent(new Welcomed(name));
            return customer;
        }

        Customer at(int number) {
            Address address = new Address();
            address.key.number = number;
            address.customer = this;
            addresses.add(address);
            return this;
        }
    }

    record Welcomed(String name) {}

    @Embeddable
    static class AddressKey implements Serializable {
        @Nullable
        Long customerId;

        int number;

        @Override
        public boolean equals(Object other) {
            return other instanceof AddressKey key
                    && Objects.equals(customerId, key.customerId)
                    && number == key.number;
        }

        @Override
        public int hashCode() {
            return Objects.hash(customerId, number);
        }
    }

    @Entity(name = "address")
    static class Address {
        @EmbeddedId
        AddressKey key = new AddressKey();

        @ManyToOne
        @MapsId("customerId")
        @Nullable
        Customer customer;
    }

    @Entity(name = "coupon")
    static class Coupon implements Persistable<String> {
        @Id
        String code = "welcome";

        String holder = "mine";

        @Transient
        boolean fresh = true;

        @Override
        public String getId() {
            return code;
        }

        @Override
        public boolean isNew() {
            return fresh;
        }

        @PrePersist
        void saved() {
            fresh = false;
        }
    }

    static class Basket {
        @org.springframework.data.annotation.Id
        @Nullable
        Long id;

        @org.springframework.data.annotation.Version
        @Nullable
        Long version;

        List<BasketLine> lines = new ArrayList<>(List.of(new BasketLine()));
    }

    static class BasketLine {
        @org.springframework.data.annotation.Id
        @Nullable
        Long id;
    }

    interface Customers extends JpaRepository<Customer, Long> {
        @RetryTransaction
        @Transactional
        default Customer saveThen(Customer customer, Runnable next) {
            Customer saved = save(customer);
            next.run();
            return saved;
        }
    }

    interface Coupons extends JpaRepository<Coupon, String> {}

    interface Step<T> {
        void run(T argument) throws Exception;
    }

    static class Service {
        @RetryTransaction
        @Transactional
        public <T> void retried(T argument, Step<T> step) throws Exception {
            step.run(argument);
        }

        @CallsDependency(value = "crm", idempotent = true)
        @Transactional
        public <T> void called(T argument, Step<T> step) throws Exception {
            step.run(argument);
        }

        @CallsDependency(value = "crm", idempotent = true)
        public <T> void calledWithoutTransaction(T argument, Step<T> step) throws Exception {
            step.run(argument);
        }

        @CallsDependency(value = "crm", idempotent = true)
        @Transactional
        public <T> CompletionStage<T> calledLater(T argument, Step<T> step) {
            try {
                step.run(argument);
                return CompletableFuture.completedFuture(argument);
            } catch (Exception e) {
                return CompletableFuture.failedFuture(e);
            }
        }

        @Transactional
        public <T> void once(T argument, Step<T> step) throws Exception {
            step.run(argument);
        }
    }
}

package dev.rideout.spring.jdbc;

import dev.rideout.spring.RetryTransaction;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** A service that runs whatever a test gives it, under each arrangement of annotations. */
class Work {
    interface Block {
        void run() throws Exception;
    }

    @RetryTransaction
    @Transactional
    public void retried(Block block) throws Exception {
        block.run();
    }

    @RetryTransaction
    @Transactional(isolation = Isolation.SERIALIZABLE)
    public void serializable(Block block) throws Exception {
        block.run();
    }

    @RetryTransaction
    @Transactional
    public void given(Object argument, Block block) throws Exception {
        block.run();
    }

    @RetryTransaction
    @Transactional(propagation = Propagation.REQUIRES_NEW)
    public void apart(Block block) throws Exception {
        block.run();
    }

    @Transactional
    public void once(Block block) throws Exception {
        block.run();
    }

    @Transactional(readOnly = true)
    public void reading(Block block) throws Exception {
        block.run();
    }

    @Transactional(propagation = Propagation.NOT_SUPPORTED)
    public void outside(Block block) throws Exception {
        block.run();
    }
}

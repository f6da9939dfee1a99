/**
 * The one delivery engine, behind the relay, jobs and both consumers. {@link dev.rideout.outbox.engine.Blame} says whose fault
 * a failure is, {@link dev.rideout.outbox.engine.Rules} what follows from it, {@link dev.rideout.outbox.engine.KeyedQueue} what
 * may run now, and {@link dev.rideout.outbox.engine.Lease} for how long work is ours. Those have no thread, lock or clock, and
 * take times as nanoseconds from any moment in the past. {@link dev.rideout.outbox.engine.Dispatcher} runs them.
 */
@NullMarked
package dev.rideout.outbox.engine;

import org.jspecify.annotations.NullMarked;

package kotlin.coroutines;

/**
 * Kotlin compiles a suspend function to a method whose last parameter has this name. The real library would change how
 * Spring and Jackson behave in every other test.
 */
public interface Continuation<T> {}

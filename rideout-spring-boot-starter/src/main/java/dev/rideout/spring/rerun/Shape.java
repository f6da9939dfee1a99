package dev.rideout.spring.rerun;

import dev.rideout.spring.setup.Supertypes;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.MergedAnnotations;

/**
 * What the objects of one class mean for another attempt, and how to read them.
 *
 * @param threadSafe whether the class is built for several threads, so that a change may be another thread's
 */
record Shape(Kind kind, boolean threadSafe, List<Contents> contents) {
    enum Kind {
        /** It can't change, so an equal one is as good. */
        VALUE,
        /** It does work for the method and isn't its input, so it is left alone. */
        SERVICE,
        /** An entity of JPA or Spring Data. */
        ENTITY,
        /** Any other object that can be read. */
        DATA,
        /** A lambda or an anonymous class. */
        CALLBACK,
        /** Using it moves a position that can be read. */
        CURSOR,
        /** Using it may use it up, and nothing tells whether it has. */
        ONE_USE,
        /** A Hibernate session, to which a lazy proxy or collection points while it is attached. */
        SESSION,
        UNREADABLE
    }

    // By name, since most of these libraries are optional.
    private static final Set<String> ONE_USE = Set.of(
            "java.util.Iterator",
            "java.util.Enumeration",
            "java.util.Spliterator",
            "java.util.stream.BaseStream",
            "java.nio.file.DirectoryStream",
            "java.io.InputStream",
            "java.io.OutputStream",
            "java.io.Reader",
            "java.io.Writer",
            "java.io.DataInput",
            "java.nio.channels.Channel",
            "java.sql.ResultSet",
            "java.sql.Blob",
            "java.sql.Clob",
            "jakarta.servlet.ServletRequest",
            "jakarta.servlet.ServletResponse");
    private static final Set<String> SERVICES = Set.of(
            "java.lang.Throwable",
            "java.lang.Thread",
            "java.lang.ClassLoader",
            "java.util.concurrent.Executor",
            "java.sql.Connection",
            "javax.sql.DataSource",
            "jakarta.servlet.http.HttpSession",
            "com.google.protobuf.MessageLite",
            "org.slf4j.Logger",
            "org.apache.commons.logging.Log",
            "org.springframework.aop.SpringProxy",
            "org.springframework.beans.factory.BeanFactory",
            "org.springframework.web.multipart.MultipartFile");
    private static final Set<String> ENTITY_MARKS = Set.of(
            "jakarta.persistence.Entity",
            "jakarta.persistence.Embeddable",
            "org.springframework.data.annotation.Id",
            "org.springframework.data.relational.core.mapping.Table");
    private static final Set<String> READERS = Set.of("size", "toArray", "forEach");

    /** The parts of Hibernate that live inside an entity. The rest is its engine. */
    private static final List<String> HIBERNATE_IN_ENTITIES =
            List.of("org.hibernate.collection.", "org.hibernate.proxy.", "org.hibernate.bytecode.enhance.");

    private static final ClassValue<Shape> KNOWN = new ClassValue<>() {
        @Override
        protected Shape computeValue(Class<?> type) {
            try {
                return classify(type);
            } catch (LinkageError e) {
                // A member names an optional class that isn't there.
                return of(Kind.UNREADABLE);
            }
        }
    };

    static Shape ofObject(Object object) {
        return KNOWN.get(object.getClass());
    }

    static Shape of(Kind kind, Contents... contents) {
        return new Shape(kind, false, List.of(contents));
    }

    /** Never calls an application's {@code equals}, which may compare only ids, or load something. */
    @SuppressWarnings("ReferenceEquality")
    static boolean same(@Nullable Object before, @Nullable Object now) {
        return before == now || (before != null && ofObject(before).kind == Kind.VALUE && before.equals(now));
    }

    private static Shape classify(Class<?> type) {
        Set<String> names = Supertypes.namesOf(type);
        Shape cursor = JdkShapes.cursor(type);
        if (cursor != null) {
            return cursor;
        } else if (names.stream().anyMatch(ONE_USE::contains)) {
            return of(Kind.ONE_USE);
        } else if (Enum.class.isAssignableFrom(type)
                || Proxy.isProxyClass(type)
                || names.stream().anyMatch(SERVICES::contains)) {
            return of(Kind.SERVICE);
        } else if (type.isArray() || JdkShapes.covers(type)) {
            return JdkShapes.of(type);
        } else if (names.contains("org.hibernate.SharedSessionContract")) {
            return of(Kind.SESSION);
        } else if (type.getName().startsWith("org.hibernate.")
                && HIBERNATE_IN_ENTITIES.stream().noneMatch(type.getName()::startsWith)) {
            return of(Kind.SERVICE);
        }
        return byFields(type, names.contains("org.springframework.data.domain.Persistable"));
    }

    private static Shape byFields(Class<?> type, boolean persistable) {
        List<Class<?>> own =
                lineage(type).filter(each -> !JdkShapes.covers(each)).toList();
        List<Field> fields = own.stream()
                .flatMap(each -> Stream.of(each.getDeclaredFields()))
                .filter(field -> !Modifier.isStatic(field.getModifiers()))
                .toList();
        Class<?> base = own.get(own.size() - 1).getSuperclass();
        Shape inherited = Modifier.isAbstract(base.getModifiers()) ? of(Kind.DATA) : JdkShapes.of(base);
        List<Method> methods = own.stream()
                .flatMap(each -> Stream.of(each.getDeclaredMethods()))
                .toList();
        // A JDK collection whose subclass overrides these may load on demand, as EclipseLink's lists do.
        boolean mayLoad = !inherited.contents.isEmpty()
                && methods.stream().map(Method::getName).anyMatch(READERS::contains);
        if (mayLoad || inherited.kind == Kind.UNREADABLE || !fields.stream().allMatch(Field::trySetAccessible)) {
            return of(Kind.UNREADABLE);
        }
        List<Contents> contents = new ArrayList<>(List.of(new Contents.Fields(fields)));
        contents.addAll(inherited.contents);
        boolean entity = persistable
                || Stream.<AnnotatedElement>concat(own.stream(), fields.stream())
                        .anyMatch(Shape::marksEntity);
        boolean callback = (type.isSynthetic() || type.isAnonymousClass()) && own.size() == 1 && contents.size() == 1;
        boolean threadSafe = inherited.threadSafe
                || fields.stream().anyMatch(Shape::guardsState)
                || methods.stream()
                        .anyMatch(method -> Modifier.isSynchronized(method.getModifiers())
                                && !Modifier.isStatic(method.getModifiers()));
        return new Shape(entity ? Kind.ENTITY : callback ? Kind.CALLBACK : Kind.DATA, threadSafe, contents);
    }

    private static boolean marksEntity(AnnotatedElement element) {
        return MergedAnnotations.from(element).stream()
                .anyMatch(
                        annotation -> ENTITY_MARKS.contains(annotation.getType().getName()));
    }

    private static boolean guardsState(Field field) {
        return Modifier.isVolatile(field.getModifiers())
                || Lock.class.isAssignableFrom(field.getType())
                || ReadWriteLock.class.isAssignableFrom(field.getType());
    }

    private static Stream<Class<?>> lineage(Class<?> type) {
        return Stream.<Class<?>>iterate(type, each -> each != null, Class::getSuperclass);
    }
}

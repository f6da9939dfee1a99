package dev.rideout.spring.rerun;

import dev.rideout.spring.rerun.Shape.Kind;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.lang.ref.Reference;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Array;
import java.lang.reflect.Type;
import java.net.InetAddress;
import java.net.SocketAddress;
import java.net.URI;
import java.net.URL;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.nio.Buffer;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.security.Key;
import java.security.Principal;
import java.security.cert.Certificate;
import java.text.Format;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Calendar;
import java.util.Collection;
import java.util.Comparator;
import java.util.Currency;
import java.util.Date;
import java.util.Hashtable;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.TimeZone;
import java.util.UUID;
import java.util.Vector;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;
import javax.xml.datatype.XMLGregorianCalendar;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** The shapes of arrays and of the JDK's own classes, whose fields are closed to reflection. */
final class JdkShapes {
    private static final List<Class<?>> VALUES = List.of(
            String.class,
            UUID.class,
            Locale.class,
            Currency.class,
            URI.class,
            OptionalInt.class,
            OptionalLong.class,
            OptionalDouble.class);

    /** They hold nothing that an attempt could use up, or leave behind for the next. */
    private static final List<Class<?>> SERVICES = List.of(
            AnnotatedElement.class,
            Type.class,
            Charset.class,
            Pattern.class,
            TimeZone.class,
            Format.class,
            Comparator.class,
            File.class,
            Path.class,
            URL.class,
            InetAddress.class,
            SocketAddress.class,
            HttpClient.class,
            HttpHeaders.class,
            HttpRequest.class,
            Principal.class,
            Key.class,
            Certificate.class,
            RandomGenerator.class,
            Reference.class,
            ThreadLocal.class);

    private JdkShapes() {}

    @SuppressWarnings("ReferenceEquality")
    static boolean covers(Class<?> type) {
        ClassLoader loader = type.getClassLoader();
        return loader == null || loader == ClassLoader.getPlatformClassLoader();
    }

    /** The shape of a stream or a buffer that tells how far it has been used. */
    static @Nullable Shape cursor(Class<?> type) {
        Function<Object, List<?>> position;
        if (type == ByteArrayInputStream.class) {
            position = it -> List.of(((ByteArrayInputStream) it).available());
        } else if (type == ByteArrayOutputStream.class) {
            position = it -> List.of(((ByteArrayOutputStream) it).size());
        } else if (Buffer.class.isAssignableFrom(type)) {
            position = it -> List.of(((Buffer) it).position(), ((Buffer) it).limit());
        } else {
            return null;
        }
        return Shape.of(Kind.CURSOR, new Contents.Shown(position));
    }

    static Shape of(Class<?> type) {
        if (type.getName().startsWith("java.util.ReverseOrder")) {
            // Nothing shows what such a view reverses, and reading it would load a lazy collection.
            return Shape.of(Kind.UNREADABLE);
        }
        String home = type.getPackageName();
        boolean concurrent = !type.isArray() && home.startsWith("java.util.concurrent");
        Contents contents = contents(type);
        if (contents != null) {
            boolean threadSafe = concurrent
                    || Vector.class.isAssignableFrom(type)
                    || Hashtable.class.isAssignableFrom(type)
                    || type.getName().startsWith("java.util.Collections$Synchronized");
            return new Shape(Kind.DATA, threadSafe, List.of(contents));
        } else if (ClassUtils.isPrimitiveWrapper(type)
                || VALUES.contains(type)
                || home.equals("java.math")
                || home.startsWith("java.time")) {
            return Shape.of(Kind.VALUE);
        }
        boolean service = concurrent
                || type == Object.class
                || type.isSynthetic()
                || SERVICES.stream().anyMatch(each -> each.isAssignableFrom(type));
        return Shape.of(service ? Kind.SERVICE : Kind.UNREADABLE);
    }

    private static @Nullable Contents contents(Class<?> type) {
        if (type.isArray()) {
            return type.getComponentType().isPrimitive()
                    ? new Contents.Shown(array -> List.of(checksum(array)))
                    : new Contents.ArrayElements();
        } else if (Collection.class.isAssignableFrom(type)) {
            return new Contents.Elements();
        } else if (Map.class.isAssignableFrom(type)) {
            return new Contents.Entries();
        }
        Function<Object, List<?>> view = view(type);
        return view == null ? null : new Contents.Shown(view);
    }

    @SuppressWarnings("JavaUtilDate") // Applications still pass dates.
    private static @Nullable Function<Object, List<?>> view(Class<?> type) {
        if (type == Optional.class) {
            return it -> ((Optional<?>) it).stream().toList();
        } else if (Map.Entry.class.isAssignableFrom(type)) {
            return it -> Arrays.asList(((Map.Entry<?, ?>) it).getKey(), ((Map.Entry<?, ?>) it).getValue());
        } else if (type == AtomicReference.class) {
            return it -> Arrays.<@Nullable Object>asList(((AtomicReference<?>) it).get());
        } else if (Future.class.isAssignableFrom(type)) {
            return it -> List.of(((Future<?>) it).isDone());
        } else if (Date.class.isAssignableFrom(type)) {
            return it -> List.of(((Date) it).getTime());
        } else if (Calendar.class.isAssignableFrom(type)) {
            // Asking a calendar for its time writes to it.
            return it -> List.of(((Calendar) ((Calendar) it).clone()).getTimeInMillis());
        } else if (type == StringBuilder.class
                || type == StringBuffer.class
                || type == BitSet.class
                || XMLGregorianCalendar.class.isAssignableFrom(type)
                || type.getPackageName().equals("java.util.concurrent.atomic")) {
            return it -> List.of(it.toString());
        }
        return null;
    }

    /** A copy would double the memory that a large upload takes. */
    private static long checksum(Object array) {
        if (array instanceof byte[] bytes) {
            CRC32C crc = new CRC32C();
            crc.update(bytes);
            return crc.getValue();
        }
        long sum = 0;
        for (int i = 0, length = Array.getLength(array); i < length; i++) {
            sum = Long.rotateLeft(sum ^ bits(array, i), 29) * 0x9E3779B97F4A7C15L;
        }
        return sum;
    }

    /** Reflection is slow, so it serves only the rarer types. */
    private static long bits(Object array, int index) {
        if (array instanceof int[] ints) {
            return ints[index];
        } else if (array instanceof long[] longs) {
            return longs[index];
        } else if (array instanceof float[] floats) {
            return Float.floatToRawIntBits(floats[index]);
        } else if (array instanceof double[] doubles) {
            return Double.doubleToRawLongBits(doubles[index]);
        }
        return Array.get(array, index).hashCode();
    }
}

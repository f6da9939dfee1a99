package dev.rideout.jdbc.replay;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;

/**
 * A fingerprint of a sequence of values, in bounded memory. A short sequence is simply kept. A long one is folded with
 * SHA-256 as it goes, so that even data chosen by an attacker can't make two sequences look alike.
 */
public final class Digest {
    private static final int SMALLEST = 64;
    private static final int LARGEST = 4096;

    private ByteBuffer buffer = ByteBuffer.allocate(SMALLEST);
    private long folds;

    void add(char tag, long value) {
        reserve(1 + Long.BYTES);
        buffer.put((byte) tag).putLong(value);
    }

    void add(char tag, String text) {
        add(tag, text.length());
        for (int i = 0; i < text.length(); i++) {
            reserve(Character.BYTES);
            buffer.putChar(text.charAt(i));
        }
    }

    void add(char tag, byte[] bytes) {
        add(tag, bytes.length);
        int done = 0;
        while (done < bytes.length) {
            reserve(1);
            int length = Math.min(buffer.remaining(), bytes.length - done);
            buffer.put(bytes, done, length);
            done += length;
        }
    }

    private void reserve(int bytes) {
        if (buffer.remaining() >= bytes) {
            return;
        }
        if (buffer.capacity() < LARGEST) {
            buffer = ByteBuffer.allocate(buffer.capacity() * 4).put(buffer.flip());
        } else {
            MessageDigest sha = sha256();
            sha.update(buffer.flip());
            buffer.clear().put(sha.digest());
            folds++;
        }
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every Java platform has SHA-256", e);
        }
    }

    int bytes() {
        return buffer.capacity();
    }

    public boolean matches(Digest other) {
        return folds == other.folds
                && Arrays.equals(
                        buffer.array(), 0, buffer.position(), other.buffer.array(), 0, other.buffer.position());
    }
}

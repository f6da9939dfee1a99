package dev.rideout.jdbc.dialect.mysql;

import com.mysql.cj.conf.PropertySet;
import com.mysql.cj.protocol.StandardSocketFactory;
import dev.rideout.jdbc.wire.Wire;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;

/** Gives MySQL Connector/J, which has a factory interface of its own, the socket that Rideout watches. */
public final class MysqlSocketFactory extends StandardSocketFactory {
    public MysqlSocketFactory() {}

    @Override
    protected Socket createSocket(PropertySet settings) {
        try {
            return Wire.newSocket();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

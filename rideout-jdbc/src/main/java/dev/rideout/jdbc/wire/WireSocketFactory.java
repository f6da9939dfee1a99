package dev.rideout.jdbc.wire;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import javax.net.SocketFactory;

/** The factory that drivers are told to use. They ask it only for unconnected sockets. */
public final class WireSocketFactory extends SocketFactory {
    public WireSocketFactory() {}

    /** Whether a driver could load this class by name, which one in a container's shared folder can't. */
    public static boolean isVisibleTo(Class<?> driver) {
        try {
            return Class.forName(WireSocketFactory.class.getName(), false, driver.getClassLoader())
                    == WireSocketFactory.class;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    @Override
    public Socket createSocket() throws IOException {
        return Wire.newSocket();
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        return getDefault().createSocket(host, port);
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress local, int localPort) throws IOException {
        return getDefault().createSocket(host, port, local, localPort);
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        return getDefault().createSocket(host, port);
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) throws IOException {
        return getDefault().createSocket(host, port, local, localPort);
    }
}

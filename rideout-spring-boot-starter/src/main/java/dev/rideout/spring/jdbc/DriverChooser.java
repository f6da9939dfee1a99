package dev.rideout.spring.jdbc;

import dev.rideout.jdbc.RideoutDriver;
import java.util.Set;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.util.ClassUtils;

/** Names the driver for a {@code jdbc:rideout:} URL, which Boot's own table doesn't have. */
final class DriverChooser implements BeanPostProcessor {
    /** The class moved between Boot 3 and 4. */
    private static final Set<String> PROPERTIES = Set.of(
            "org.springframework.boot.jdbc.autoconfigure.DataSourceProperties",
            "org.springframework.boot.autoconfigure.jdbc.DataSourceProperties");

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (PROPERTIES.contains(ClassUtils.getUserClass(bean).getName())) {
            BeanWrapper properties = new BeanWrapperImpl(bean);
            if (properties.getPropertyValue("url") instanceof String url
                    && new RideoutDriver().acceptsURL(url)
                    && properties.getPropertyValue("driverClassName") == null) {
                properties.setPropertyValue("driverClassName", RideoutDriver.class.getName());
            }
        }
        return bean;
    }
}

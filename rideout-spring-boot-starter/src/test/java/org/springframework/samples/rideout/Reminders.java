package org.springframework.samples.rideout;

import dev.rideout.spring.JobHandler;

/** A bean of an application that has kept the package of one of Spring's samples. */
public class Reminders {
    @JobHandler("remind")
    public void remind() {}
}

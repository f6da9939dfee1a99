package dev.rideout.outbox.job;

import com.cronutils.model.Cron;
import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.field.CronFieldName;
import com.cronutils.model.field.expression.Always;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;

/**
 * The ticks of a cron expression in a time zone. The library sees only local times, so that what happens when clocks
 * change is decided here, as cron itself does it.
 */
public final class Schedule {
    private static final int FIELDS_WITHOUT_SECONDS = 5;

    private final String expression;
    private final ZoneId zone;
    private final ExecutionTime times;
    private final boolean everyHour;

    /** Throws {@link IllegalArgumentException} for an expression that can't be read, or that names no day that exists. */
    public Schedule(String expression, ZoneId zone) {
        this.expression = expression.strip();
        this.zone = zone;
        CronType syntax =
                this.expression.split("\\s+", -1).length == FIELDS_WITHOUT_SECONDS ? CronType.UNIX : CronType.SPRING53;
        try {
            Cron cron = new CronParser(CronDefinitionBuilder.instanceDefinitionFor(syntax)).parse(this.expression);
            times = ExecutionTime.forCron(cron);
            everyHour = cron.retrieve(CronFieldName.HOUR).getExpression() instanceof Always;
            var unused = nextLocal(LocalDateTime.ofInstant(Instant.EPOCH, zone));
        } catch (RuntimeException e) {
            throw new IllegalArgumentException(
                    "\"" + expression + "\" is no schedule: " + e.getMessage()
                            + ". Give five cron fields (minute, hour,"
                            + " day of month, month, day of week), or six with the second first.",
                    e);
        }
    }

    /** The first tick that is later than this. */
    public Instant nextAfter(Instant time) {
        return everyHour ? nextByElapsedTime(time) : nextByWallClock(time);
    }

    /** A time of day that the clocks skip comes as they change, and one that they repeat comes only the first time. */
    private Instant nextByWallClock(Instant after) {
        LocalDateTime local = LocalDateTime.ofInstant(after, zone);
        while (true) {
            local = nextLocal(local);
            ZoneOffsetTransition change = zone.getRules().getTransition(local);
            Instant tick = change != null && change.isGap()
                    ? change.getInstant()
                    : local.atZone(zone).toInstant();
            if (tick.isAfter(after)) {
                return tick;
            }
        }
    }

    /** A job for every hour keeps its rhythm: a repeated hour has its ticks twice, and a skipped one has none. */
    private Instant nextByElapsedTime(Instant after) {
        ZoneOffset offset = zone.getRules().getOffset(after);
        ZoneOffsetTransition change = zone.getRules().nextTransition(after);
        Instant tick = nextLocal(LocalDateTime.ofInstant(after, offset)).toInstant(offset);
        while (change != null && !tick.isBefore(change.getInstant())) {
            tick = nextLocal(change.getDateTimeAfter().minusSeconds(1)).toInstant(change.getOffsetAfter());
            change = zone.getRules().nextTransition(change.getInstant());
        }
        return tick;
    }

    private LocalDateTime nextLocal(LocalDateTime after) {
        return times.nextExecution(after.truncatedTo(ChronoUnit.SECONDS).atZone(ZoneOffset.UTC))
                .orElseThrow(() -> new IllegalArgumentException("its day never comes"))
                .toLocalDateTime();
    }

    @Override
    public String toString() {
        return expression + " " + zone.getId();
    }
}

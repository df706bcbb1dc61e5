// Times, durations and counts for people. Times are in the browser's zone.

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** Returns how far the local clock is ahead of UTC at `time`. */
const zoneOffset = (time) => -new Date(time).getTimezoneOffset() * MINUTE;
const zoneNames = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });
const zoneName = (time) => zoneNames.formatToParts(time).find(({ type }) => type === "timeZoneName").value;

/** Returns the local date and the local time of day. */
function dayAndClock(time) {
  return new Date(time + zoneOffset(time)).toISOString().split(".")[0].split("T");
}

function moment(time) {
  return `${dayAndClock(time).join(" ")} ${zoneName(time)}`;
}

function duration(milliseconds) {
  const seconds = Math.round(milliseconds / SECOND);
  if (seconds < 120) return `${(milliseconds / SECOND).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

for (const time of document.querySelectorAll("time")) time.textContent = moment(Date.parse(time.dateTime));


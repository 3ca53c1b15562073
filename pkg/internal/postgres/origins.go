package postgres

import (
	"maps"
	"os"
	"strconv"
)

const originLimit = "max_active_replication_origins"

// WithOriginLimit returns settings that allow as many replication origins, and so subscriptions, as replication slots,
// unless they say otherwise. Before version 18 one parameter limits both. Since then origins have their own, whose
// default is 10, and a server or a recovery that finds more origins than that does not start.
func (v Version) WithOriginLimit(settings Settings) Settings {
	slots, limited := settings["max_replication_slots"]
	if _, set := settings[originLimit]; set || !limited || v.Major < 18 {
		return settings
	}
	settings = maps.Clone(settings)
	settings[originLimit] = slots
	return settings
}

// maxOrigins is the most that a server can have, since an origin's ID has 16 bits.
const maxOrigins = 1<<16 - 1

// Origins is how many replication origins the last checkpoint tracks. It is 0 if that cannot be told.
func (d DataDir) Origins() int {
	// The file has a magic number, an entry for each origin, and a checksum.
	const frameBytes, entryBytes = 8, 16
	info, err := os.Stat(d.path("pg_logical/replorigin_checkpoint"))
	if err != nil {
		return 0
	}
	return int(min(max(info.Size()-frameBytes, 0)/entryBytes, maxOrigins))
}

// WithRoomForOrigins is WithOriginLimit, with the limit raised to that many origins if it is lower. A copy of a database
// has its original's origins, but need not have its parameters.
func (v Version) WithRoomForOrigins(settings Settings, origins int) Settings {
	settings = v.WithOriginLimit(settings)
	name := originLimit
	if v.Major < 18 {
		name = "max_replication_slots"
	}
	if limit, err := strconv.Atoi(settings[name]); err != nil || limit >= origins {
		return settings
	}
	settings = maps.Clone(settings)
	settings[name] = strconv.Itoa(origins)
	return settings
}

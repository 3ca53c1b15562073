package cli

import (
	"errors"
	"math"
	"strings"
	"time"
)

// ttlFlag is the value of --ttl, in seconds. Zero is never.
type ttlFlag int32

func (f *ttlFlag) Type() string { return "duration" }

func (f *ttlFlag) String() string {
	if *f == 0 {
		return ""
	}
	return (time.Duration(*f) * time.Second).String()
}

// Set takes a duration as Go writes it, or a number of days.
func (f *ttlFlag) Set(text string) error {
	factor := 1.0
	if days, ok := strings.CutSuffix(text, "d"); ok && strings.Trim(days, "0123456789.") == "" {
		text, factor = days+"h", 24
	}
	duration, err := time.ParseDuration(text)
	seconds := duration.Seconds() * factor
	if err != nil || seconds < 1 || seconds > math.MaxInt32 {
		return errors.New("it must be from 1s to 68 years, as in 90m, 48h or 7d")
	}
	*f = ttlFlag(seconds)
	return nil
}

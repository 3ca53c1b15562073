//go:build lab

package harness

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// LogEntry is a line of an agent's log.
type LogEntry struct {
	Time    time.Time `json:"time"`
	Message string    `json:"msg"`
	// From, CopiedBytes and KeptBytes are those of the message "Cloned".
	From        string `json:"from"`
	CopiedBytes int64  `json:"copiedBytes"`
	KeptBytes   int64  `json:"keptBytes"`
}

// AgentLog returns what a member's present container has logged since a time.
func (s *Space) AgentLog(pod string, since time.Time) (entries []LogEntry, _ error) {
	out, err := s.Kubectl(s.Context(), "", "logs", pod, "--container="+Container)
	for line := range strings.Lines(out) {
		var entry LogEntry
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Time.After(since) {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// FindLogged returns the first entry with that message.
func FindLogged(entries []LogEntry, message string) (LogEntry, error) {
	i := slices.IndexFunc(entries, func(entry LogEntry) bool { return entry.Message == message })
	if i < 0 {
		return LogEntry{}, Expect(false, "%q is not in the log", message)
	}
	return entries[i], nil
}

// AwaitLogged waits until a member has logged a message since a time. It reads the log rarely, to take little CPU.
func (s *Space) AwaitLogged(limit time.Duration, pod string, since time.Time, message string) (entry LogEntry) {
	s.Helper()
	s.AwaitWithin(limit, pod+" to log "+message, func() error {
		time.Sleep(2 * time.Second)
		entries, err := s.AgentLog(pod, since)
		if err == nil {
			entry, err = FindLogged(entries, message)
		}
		return err
	})
	return entry
}

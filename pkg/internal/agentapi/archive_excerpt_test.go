package agentapi

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAnExcerptKeepsTheLatestAndCountsTheRest(t *testing.T) {
	const count = 1000
	history, dumps := ArchiveExcerpt{History: &History{Omitted: 5}}, ArchiveExcerpt{}
	for i := range count {
		history.History.Events = append(history.History.Events, Event{XID: uint32(i), Changes: make([]Change, 50)})
		dumps.Dumps = append(dumps.Dumps, Dump{Parts: i, Database: strings.Repeat("<", 63)})
	}
	for _, excerpt := range []*ArchiveExcerpt{&history, &dumps} {
		excerpt.Shorten()
		if text, err := json.Marshal(excerpt); err != nil || len(text) > MaxExcerptBytes || len(text) < MaxExcerptBytes/2 {
			t.Fatalf("it has %d bytes: %v", len(text), err)
		}
	}
	events := history.History.Events
	if last := events[len(events)-1]; len(events)+history.History.Omitted != count+5 || last.XID != count-1 || len(last.Changes)+last.MoreChanges != 50 {
		t.Errorf("it has %d events, omits %d, and ends with %+v", len(events), history.History.Omitted, last)
	}
	if n := len(dumps.Dumps); n+dumps.OmittedDumps != count || dumps.Dumps[n-1].Parts != count-1 {
		t.Errorf("it has %d dumps, and omits %d", n, dumps.OmittedDumps)
	}
}

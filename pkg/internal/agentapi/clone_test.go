package agentapi

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestBeginClone(t *testing.T) {
	files := []CloneFile{{Path: "base", Dir: true}, {Path: "base/1", Size: 7}}
	var list strings.Builder
	if err := (CloneStart{ID: "id", Files: files}).Encode(&list); err != nil {
		t.Fatal(err)
	}
	begin := func(code int, body string) (CloneStart, error) {
		return answering(t, code, body).BeginClone(t.Context(), CloneRequest{})
	}
	if start, err := begin(http.StatusOK, list.String()); err != nil || start.ID != "id" || !slices.Equal(start.Files, files) {
		t.Errorf("got %+v, %v", start, err)
	}
	if _, err := begin(http.StatusOK, list.String()[:strings.LastIndex(list.String(), "{")]); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a list that lacks its last file gave %v", err)
	}
	// Only the first is a reason to erase what was copied so far, and to use pg_basebackup.
	for code, unsupported := range map[int]bool{http.StatusNotFound: true, http.StatusConflict: false, http.StatusUnauthorized: false} {
		if _, err := begin(code, ""); err == nil || errors.Is(err, errors.ErrUnsupported) != unsupported {
			t.Errorf("status %d gave %v", code, err)
		}
	}
}

// Command scale measures the operator with fleets of two sizes, or under churn. The operator, the API server and etcd
// are real. Pods, claims and agents are simulated.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

const (
	// workers is the operator's default, and the concurrency of every client here.
	workers      = 8
	maxClusters  = 5000
	maxUnrelated = 50000
	maxChurn     = 2 * time.Hour
)

type options struct {
	sizes      []int
	unrelated  int
	churn      time.Duration
	stopBefore string
	oldAgents  bool
}

func main() {
	var o options
	pflag.IntSliceVar(&o.sizes, "clusters", []int{200, 2000}, "sizes of the fleets")
	pflag.IntVar(&o.unrelated, "unrelated", 20000, "number of Secrets, and of Pods, that are added beside the first fleet")
	pflag.DurationVar(&o.churn, "churn", 0, "measure nothing else, and churn for this long")
	pflag.StringVar(&o.stopBefore, "stop-before", "", "first stage to leave out: start, rest, add, hang, restart, handover or unrelated")
	pflag.BoolVar(&o.oldAgents, "old-agents", false, "simulate agents of v0.1.0, which keep no connection open between calls")
	pflag.Parse()
	if err := o.run(); err != nil {
		log.Fatal(err)
	}
}

func (o options) run() error {
	for _, size := range o.sizes {
		if size < 10 || size > maxClusters {
			return fmt.Errorf("--clusters must be from 10 to %d", maxClusters)
		}
	}
	if o.unrelated < 0 || o.unrelated > maxUnrelated || o.churn > maxChurn {
		return fmt.Errorf("--unrelated must be from 0 to %d, and --churn %s at most", maxUnrelated, maxChurn)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Hour+o.churn)
	defer cancel()
	if o.churn > 0 {
		return churn(ctx, o.churn)
	}
	var results table
	defer results.print()
	for _, size := range o.sizes {
		results.begin(size)
		if err := o.measure(ctx, size, &results); err != nil {
			return err
		}
		o.unrelated = 0
	}
	return nil
}

func (o options) measure(ctx context.Context, size int, results *table) error {
	f, err := newFleet(ctx, size)
	if err != nil {
		return err
	}
	defer f.stop()
	f.oldAgents = o.oldAgents
	if err := f.measureEmpty(); err != nil {
		return err
	}
	took, made, err := f.create(results)
	if err != nil {
		return err
	}
	for _, stage := range []struct {
		name string
		run  func(*table) error
	}{
		{"start", f.bringUp},
		{"rest", f.measureIdle},
		{"add", f.addSingly},
		{"hang", f.editWhileAgentsHang},
		{"restart", f.restart},
		{"handover", f.editDuringResync},
		{"unrelated", func(t *table) error { return f.addUnrelated(t, o.unrelated) }},
	} {
		if stage.name == o.stopBefore {
			break
		}
		if err := stage.run(results); err != nil {
			return fmt.Errorf("stage %s: %w\nThe operator's log ends:\n%s", stage.name, err, f.operator.Log())
		}
	}
	f.stop()

	bare, err := createBare(ctx, size, made)
	if err == nil {
		results.add("The same objects, by a bare client", "%.1f s", bare.Seconds())
		results.add("Ratio of the two", "%.2f", took.Seconds()/bare.Seconds())
	}
	return err
}

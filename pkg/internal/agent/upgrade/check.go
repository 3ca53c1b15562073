package upgrade

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

const (
	// connectTimeout is how long a new pod retries the primary. A network policy can take a moment to include the pod.
	connectTimeout = 30 * time.Second
	dialTimeout    = 10 * time.Second
	// spareBytes is the room that an upgrade must leave, for the WAL of its first moments.
	spareBytes = 128 << 20
)

// CheckServer is the primary's side of the upgrade check.
type CheckServer struct {
	DB     postgres.Instance
	Volume volume.Volume
}

// Inventory lists what in the database could block an upgrade.
func (s CheckServer) Inventory(ctx context.Context) (agentapi.Inventory, error) {
	inventory, err := s.DB.TakeInventory(ctx)
	if err == nil {
		err = takeSlotInventory(ctx, s.DB, &inventory)
	}
	_, available, errSpace := s.Volume.Measure()
	inventory.FreeBytes = int64(available)
	if errSpace == nil && s.Volume.WALDir != "" {
		_, available, errSpace = s.Volume.ForWAL().Measure()
		inventory.WALFreeBytes = new(int64(available))
	}
	return inventory, errors.Join(err, errSpace)
}

// DumpSchema writes the schema of all databases to a file.
func (s CheckServer) DumpSchema(ctx context.Context, path string) error {
	return s.DB.DumpSchema(ctx, path)
}

// CheckOptions say which upgrade to check.
type CheckOptions struct {
	// Primary is the address of its pod, and Major the version that the image must hold.
	Primary string
	Major   int
	// AcceptCollations lets the image sort text differently.
	AcceptCollations bool
}

// Check upgrades a copy of the primary's schema to the image's version, on a scratch volume, and says what would block
// the real upgrade.
func Check(ctx context.Context, options config.Options, target CheckOptions) agentapi.UpgradeCheckResult {
	if os.Getpid() == 1 {
		go process.Reap(ctx)
	}
	var warnings []consensus.Problem
	blocker, err := check(ctx, options, target, func(found postgres.UpgradeWarnings) { warnings = describeWarnings(found, options.Log) })
	if err != nil {
		blocker = diag.Problemf(agentapi.ReasonUpgradeRefused, "%s", diag.Brief(err.Error()))
	}
	return agentapi.UpgradeCheckResult{Passed: blocker == nil, Blocker: blocker, Warnings: warnings}
}

func check(ctx context.Context, options config.Options, target CheckOptions, warn func(postgres.UpgradeWarnings),
) (*consensus.Problem, error) {
	var in config.Inputs
	scratch := volume.Volume{Dir: options.VolumeDir}
	token, errToken := system.ReadFile(filepath.Join(options.InputsDir, naming.KeyToken))
	image, errImage := postgres.Find(ctx)
	former, errFormer := postgres.FindFormer(ctx, options.FormerDir)
	switch err := errors.Join(errToken, errImage, config.ReadKey(&in, config.ParseConfig, options.InputsDir, naming.KeyConfig)); {
	case err != nil:
		return nil, err
	case scratch.Has(volume.StateName):
		return nil, errors.New("its volume is a member's, and the upgrade check would erase it")
	case image.Version.Major != target.Major:
		return diag.Problemf(consensus.ReasonWrongVersion, "the image holds PostgreSQL %s. "+
			"Set spec.image to one of version %d, or remove it", image.Version, target.Major), nil
	case errFormer != nil:
		return nil, fmt.Errorf("the old programs do not run in the new image, whose C library must be of the same kind and no older: %w", errFormer)
	case former.Version.Major != in.Config.MajorVersion:
		return nil, fmt.Errorf("the old image holds PostgreSQL %s, and the data is of version %d", former.Version, in.Config.MajorVersion)
	}

	client := agentapi.NewClient(agentapi.Address(target.Primary), string(token), (&net.Dialer{Timeout: dialTimeout}).DialContext)
	live, err := fetchInventory(ctx, client)
	if err != nil {
		return nil, err
	}
	missing, err := image.MissingExtension(ctx, slices.Sorted(maps.Keys(live.Extensions)))
	if blocker := inventoryBlocker(live, missing, former.Version.Major); blocker != nil || err != nil {
		return blocker, err
	}
	if blocker := slotBlocker(live, former.Version.Major, len(in.Config.Members)); blocker != nil {
		return blocker, nil
	}

	u := Installations{Image: image, Former: former}.pgUpgrade(options.Postgres(image, scratch.Data()), scratch)
	base, parameters := postgres.Config{Settings: pgconf.Defaults(0, options.MemoryLimit)}, in.Config.Settings.Parameters
	u.Settings = maps.Clone(base.Settings)
	maps.Copy(u.Settings, parameters)
	if err := u.New.InitEmpty(ctx, true); err != nil {
		return nil, err
	}
	if verdict, err := u.New.Try(ctx, pgconf.Fixed("", false), base, parameters); err != nil {
		return nil, err
	} else if verdict.Refusal != "" {
		return diag.Problemf(agentapi.ReasonParametersRefused, "the new version refuses spec.parameters: %s", diag.Brief(verdict.Refusal)), nil
	}

	script, err := os.Create(scratch.Path("schema.sql"))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(client.Schema(ctx, script), script.Close()); err != nil {
		return nil, fmt.Errorf("reading the primary's schema: %w", err)
	}
	checked, err := u.CheckUpgrade(ctx, script.Name(), len(live.Subscriptions))
	if err != nil {
		return failureBlocker(err), nil
	}
	warn(checked.Warnings)
	if blocker, err := pluginBlocker(ctx, u, live); blocker != nil || err != nil {
		return blocker, err
	}
	in.Config.AcceptCollations = target.AcceptCollations
	return resultBlocker(live, checked.Inventory, in.Config), nil
}

// failureBlocker adds the remedy to the failures that have a known one.
func failureBlocker(err error) *consensus.Problem {
	said, _, _ := strings.Cut(err.Error(), postgres.UpgradeContextMark)
	switch cause := diag.Brief(err.Error()); {
	case strings.Contains(said, "unrecognized parameter"):
		return diag.Problemf(agentapi.ReasonUpgradeRefused, "%s. Set spec.image to a newer build of the new version, which knows "+
			"the options that the old image's build writes, or reset that option", cause)
	case strings.Contains(said, "number of subscriptions"):
		return diag.Problemf(agentapi.ReasonUpgradeRefused, "%s. Raise max_replication_slots in spec.parameters, "+
			"from which Howdah takes that limit", cause)
	case strings.Contains(said, "locale"):
		return diag.Problemf(agentapi.ReasonLocaleMissing, "%s. Set spec.image to an image that has that locale", cause)
	default:
		return diag.Problemf(agentapi.ReasonUpgradeRefused, "%s", cause)
	}
}

func fetchInventory(ctx context.Context, client *agentapi.Client) (agentapi.Inventory, error) {
	for began := time.Now(); ; {
		inventory, err := client.Inventory(ctx)
		if err == nil {
			return inventory, nil
		}
		if time.Since(began) > connectTimeout || !syncutil.Sleep(ctx, time.Second) {
			return inventory, fmt.Errorf("asking the primary's agent, on port %d: %w", naming.PortAgent, err)
		}
	}
}

// inventoryBlocker finds what shows without running pg_upgrade.
func inventoryBlocker(live agentapi.Inventory, missingExtension string, from int) *consensus.Problem {
	switch {
	case missingExtension == "pg_stat_statements":
		return diag.Problemf(agentapi.ReasonExtensionMissing, "the new image lacks the extension %q, which database %q has. "+
			"Set spec.image to an image that has it. Or set the parameter pg_stat_statements.track to none, so that Howdah "+
			"does not create it again, and drop it", missingExtension, live.Extensions[missingExtension])
	case missingExtension != "":
		return diag.Problemf(agentapi.ReasonExtensionMissing, "the new image lacks the extension %q, which database %q has. "+
			"Drop it, or set spec.image to an image that has it, or add one to spec.extensionImages", missingExtension, live.Extensions[missingExtension])
	case len(live.Subscriptions) > 0 && from < 17:
		return diag.Problemf(agentapi.ReasonUpgradeRefused, "pg_upgrade from PostgreSQL %d would lose the replication progress of "+
			"the subscription %s. Drop it, and create it again afterwards", from, diag.BriefList(live.Subscriptions))
	case len(live.UnreadySubscriptions) > 0:
		return diag.Problemf(agentapi.ReasonUpgradeRefused, "pg_upgrade refuses the subscription %s, which is still copying a table "+
			"or lacks its replication origin. Wait until pg_subscription_rel shows the state r for its tables, or drop it",
			diag.BriefList(live.UnreadySubscriptions))
	case live.PreparedTransactions > 0:
		return diag.Problemf(agentapi.ReasonUpgradeRefused,
			"pg_upgrade refuses prepared transactions. Commit or roll back those in pg_prepared_xacts")
	case live.InstallUser != postgres.Superuser:
		return diag.Problemf(agentapi.ReasonUpgradeRefused, "pg_upgrade must run as the role that ran initdb, which is %q and "+
			"not %s. Move the data with pg_dump", live.InstallUser, postgres.Superuser)
	}
	return nil
}

// resultBlocker compares the primary with the upgraded copy of its schema, whose size is that of the new catalogs.
func resultBlocker(live, upgraded agentapi.Inventory, cluster agentapi.Config) *consensus.Problem {
	for _, name := range slices.Sorted(maps.Keys(live.Collations)) {
		switch version, found := upgraded.Collations[name]; {
		case !found:
			return diag.Problemf(agentapi.ReasonLocaleMissing, "the new image lacks %s. Set spec.image to an image that has it", diag.Brief(name))
		case version != live.Collations[name] && !cluster.AcceptCollations:
			return diag.Problemf(agentapi.ReasonCollationMismatch, "%s has version %q, and %q in the new image, which may sort text "+
				"differently and so corrupt indexes. Set spec.image to an image of the present distribution, or annotate the PGCluster "+
				"with %s=IMAGE and REINDEX afterwards", diag.Brief(name), live.Collations[name], version, naming.AnnotationAcceptCollations)
		}
	}
	const step = 64 // MiB; rounding keeps the messages the same from one check to the next
	// The catalogs are written with as much WAL, which is gone before the standbys' delta takes its place.
	if needed := 2*upgraded.Bytes + spareBytes; live.FreeBytes < needed {
		return diag.Problemf(agentapi.ReasonNotEnoughSpace, "each volume needs %d MiB free for the new catalogs, and the primary's has less. "+
			"Raise spec.storage.size", (needed>>20/step+1)*step)
	}
	// That WAL lies beside the old version's, and checkpoints keep it to a third of the volume.
	needed := min(upgraded.Bytes, cluster.WALVolumeBytes/3) + 2*volume.MinFreeBytes
	if live.WALFreeBytes != nil && *live.WALFreeBytes < needed {
		return diag.Problemf(agentapi.ReasonNotEnoughSpace, "each volume for WAL needs %d MiB free for the new catalogs, and the "+
			"primary's has less. Raise spec.storage.wal.size", (needed>>20/step+1)*step)
	}
	return nil
}

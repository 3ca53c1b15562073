package zalando

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
)

// defaultImage is that operator's default. Spilo holds the major version in its name, and the four before it.
const defaultImage = "ghcr.io/zalando/spilo-18:4.1-p2"

func isSpilo(image string) bool {
	return regexp.MustCompile(`spilo(-\w+)?-\d\d(:|@|$)`).MatchString(image)
}

// isStockSpilo is false of a user's own build, which may have further extensions.
func isStockSpilo(image string) bool {
	return isSpilo(image) && regexp.MustCompile(`zalan\.?do/`).MatchString(image)
}

// image keeps Spilo. A copy needs it, since each database has its extensions, and sorts text by its C library.
func (c cluster) image() error {
	image := c.Old.At("dockerImage")
	same, err := c.SetVersion("spec.postgresql.version", c.Old.At("postgresql.version"), image)
	if err != nil {
		return err
	}
	image = cmp.Or(image, c.setting("docker_image"))
	name := image.Peek()
	switch newest := build.MajorIn(name); {
	case c.Image != "", newest == c.Major(), isSpilo(name) && newest > c.Major():
		c.SetImage(name, image)
	case name != "" && !isStockSpilo(name):
		c.SetImage("", nil)
		image.Leave(report.Lost(report.Extensions, "its name does not say that it runs PostgreSQL %d. If it does, give it as --image", c.Major()))
	case c.Follow:
		c.SetImage(defaultImage, image)
		if same {
			c.Document.Note("spec.dockerImage", report.Before("spec.image is the old operator's default. Replace it with the image that the old pods run"))
		} else {
			c.Document.Note("spec.dockerImage", report.Changed("it is %s, which has PostgreSQL %d", defaultImage, c.Major()))
		}
	default:
		c.SetImage("", image)
		c.Document.Note("spec.dockerImage", report.Before(`the official image has only the contrib extensions. If \dx shows another of Spilo's `+
			"that you use, convert with --image %s", defaultImage))
	}
	return nil
}

// spiloPath chooses among Spilo's versions, as its own start script did. Only the newest is on its PATH.
func (c cluster) spiloPath() {
	image, env := c.Spec.At("image").Text(), c.Spec.At("pod.env")
	if !isSpilo(image) || build.MajorIn(image) == c.Major() || env.Lookup("PATH") != nil {
		return
	}
	major := fmt.Sprint(c.Spec.At("version").Value) // it may be a variable
	env.Named("PATH", nil).At("value").Set("/usr/lib/postgresql/"+major+"/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", nil)
	c.Note(report.Changed("PATH in spec.pod.env chooses PostgreSQL %s among Spilo's versions. Change it whenever you change spec.version", major))
}

// spiloLibraries loads what Spilo does by default, except for its monitoring. Without that, queries on hypertables would
// fail, scheduled jobs would not run, and an application's migrations could not create extensions.
func (c cluster) spiloLibraries() {
	if !isSpilo(c.Spec.At("image").Text()) {
		return
	}
	if c.Old.At("postgresql.parameters").Child(build.PreloadParameter) == nil {
		c.Preload("pg_stat_statements,pgextwlist,set_user,timescaledb,pg_cron,pg_stat_kcache", nil)
	}
	c.DefaultParameters(map[string]string{
		"extwlist.custom_path": "/scripts",
		"extwlist.extensions": "btree_gin,btree_gist,citext,extra_window_functions,first_last_agg,hll,hstore,hypopg,intarray,ltree," +
			"pg_partman,pg_trgm,pgcrypto,pgq,pgq_node,postgres_fdw,roaringbitmap,tablefunc,timescaledb,uuid-ossp,vector",
	})
}

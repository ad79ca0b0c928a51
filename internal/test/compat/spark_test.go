//go:build compat

package compat

import (
	"fmt"
	"net"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const sparkPlaces = 60_000

func TestSpark(t *testing.T) {
	f := newFleet(t, sparkPlaces)
	// The job passes names as they are, and the answers are for names with the suffix.
	pgtest.Exec(t, f.direct, "UPDATE places SET name = name || $1", suffix)
	pgtest.Exec(t, f.direct, "VACUUM ANALYZE places")
	f.awaitReplay(t)

	jdbc := func(login *pgx.ConnConfig) string {
		return fmt.Sprintf("jdbc:postgresql://%s/%s?sslmode=verify-full&sslrootcert=%s",
			net.JoinHostPort(login.Host, strconv.Itoa(int(login.Port))), login.Database, f.certificate)
	}
	job := clientCommand(t, f.login, installed(t, "spark/bin/spark-submit"), "--master", "local[6]",
		"--driver-class-path", jdbcDriver, "--driver-java-options", "-XX:TieredStopAtLevel=1",
		"--conf", "spark.ui.enabled=false", "--conf", "spark.log.level=WARN", repository+"/docs/spark_job.py", jdbc(f.reader), jdbc(f.login))
	job.Env = append(job.Env, "SPARK_LOCAL_IP=127.0.0.1", "PYSPARK_PYTHON="+installed(t, "spark/bin/python"))
	job.Stdout, job.Stderr = t.Output(), t.Output()

	scored := f.whoCounts(t, "pgtags_rows_total/"+string(stack.Stream), func() { f.inBulk(t, "Spark", sparkPlaces, job.Run) })
	if len(scored) != len(f.proxies) {
		t.Errorf("only proxies %v scored rows", scored)
	}
	// A partition that scored beyond its own range would make the job quadratic.
	metrics := f.metrics(t)
	streamed, others := metrics.Rows(stack.Stream), metrics.Rows(stack.ReadAhead)+metrics.Rows(stack.Ask)
	t.Logf("%d rows were streamed, and %d scored in other ways", streamed, others)
	if streamed+others > sparkPlaces*11/10 {
		t.Errorf("that is too many for %d places", sparkPlaces)
	}

	got, err := stack.Collect(f.direct.Query(t.Context(), "SELECT id, tags FROM predictions ORDER BY id"))
	stack.Check(t, err)
	stack.Check(t, stack.Compare(got, f.answers.Rows(1, sparkPlaces, 0.5)))
}

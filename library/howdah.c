/*
 * The library that every member preloads. It closes the two ways in which stock PostgreSQL lets a commit be relied on
 * before the synchronous quorum has it, and which no setting closes:
 *
 * - A backend stops waiting for its standbys when its query is cancelled or its session is terminated.
 * - A subscription commits asynchronously, and then tells its publisher to discard what it has sent.
 *
 * It also tells a client to try again, with the code that drivers know, if the agent admits no clients at present or if
 * the client has reached a standby in search of the primary, or the reverse. It lets nobody in whom pg_hba.conf keeps out.
 *
 * It keeps the connection slots that are reserved for superusers from clients that log in as postgres.
 *
 * It reports search_path, row_security and extra_float_digits to clients, so that poolers can keep them for each.
 *
 * restore.c lets the owner of a database restore its dump.
 *
 * None of this code runs in an ordinary commit. hack/library.sh builds it.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "fmgr.h"
#include "libpq/auth.h"
#include "libpq/libpq-be.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/postmaster.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "storage/pmsignal.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "tcop/tcopprot.h"
#include "utils/guc_tables.h"
#include "utils/pidfile.h"
#include "utils/wait_event.h"

#include "restore.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

/* The server brings OpenSSL. If it exports none, this is NULL, and the library still loads. */
#pragma weak SSL_get_servername

/* pkg/internal/postgres/access.go has these as well. */
#define TRY_AGAIN_COMMENT "# howdah: try again"
#define PRIMARY_HOST_SETTING "howdah.primary_host"
#define STANDBY_HOST_SETTING "howdah.standby_host"
#define SUPERUSER "postgres"

static emit_log_hook_type next_log_hook;
static ClientAuthentication_hook_type next_authentication_hook;

/* The postmaster says so in its lock file, before it signals the backends. */
static bool
server_is_stopping(void)
{
	char		text[4 * MAXPGPATH] = "";
	int			file = open("postmaster.pid", O_RDONLY);
	bool		stopping = file >= 0 && read(file, text, sizeof(text) - 1) > 0 && strstr(text, "\n" PM_STATUS_STOPPING "\n");

	if (file >= 0)
		close(file);
	return stopping;
}

/* Whether a session could still read a row. WAL senders stay until the backends have gone. */
static bool
readers_remain(void)
{
	for (PGPROC *proc = ProcGlobal->allProcs; proc < ProcGlobal->allProcs + MaxBackends; proc++)
		if (OidIsValid(proc->databaseId) && proc->syncRepState != SYNC_REP_WAITING &&
			proc->procgloballist != &ProcGlobal->walsenderFreeProcs && BackendPidGetProc(proc->pid) == proc)
			return true;
	return false;
}

/*
 * Goes on with a wait that PostgreSQL is about to give up. The backend is still in the queue, and its rows are still
 * invisible. Only a shutdown ends the wait without a quorum, once nobody is left to see them.
 */
static void
wait_for_quorum(void)
{
	for (ResetLatch(MyLatch); MyProc->syncRepState == SYNC_REP_WAITING; ResetLatch(MyLatch))
	{
		bool		stopping = ProcDiePending && server_is_stopping();
		int			events = WL_LATCH_SET | WL_POSTMASTER_DEATH | (stopping ? WL_TIMEOUT : 0);

		/* The client of a terminated session gets no answer, and is free to look for another primary at once. */
		if (ProcDiePending && whereToSendOutput == DestRemote)
		{
			whereToSendOutput = DestNone;
			shutdown(MyProcPort->sock, SHUT_RDWR);
		}
		if (stopping && !readers_remain())
			break;
		/* Without the postmaster no quorum will come, and an orderly exit would make the rows visible. */
		if (WaitLatch(MyLatch, events, 10, WAIT_EVENT_SYNC_REP) & WL_POSTMASTER_DEATH)
			_exit(2);
	}
	/* A second cancel must not turn a commit into an error. */
	QueryCancelPending = false;
}

/*
 * Whether this is the refusal of a client by one of the rules with which the agent keeps clients out for a while. No
 * other hook sees it, because a rule that rejects ends the session before ClientAuthentication_hook.
 */
static bool
is_temporary_refusal(const ErrorData *message)
{
	return message->elevel == FATAL && message->sqlerrcode == ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION &&
		ClientAuthInProgress && MyProcPort && MyProcPort->hba && MyProcPort->hba->rawline &&
		strstr(MyProcPort->hba->rawline, TRY_AGAIN_COMMENT);
}

/* The only warnings of SyncRepWaitForLSN say that it gives up, which is then no longer true. */
static void
on_log_message(ErrorData *message)
{
	if (is_temporary_refusal(message))
	{
		message->sqlerrcode = ERRCODE_CANNOT_CONNECT_NOW;
		message->message = pstrdup("the database system is not accepting connections");
		message->detail = pstrdup("Howdah admits no clients to this member at present.");
		message->hint = pstrdup("Try again. If this lasts, the status of the PGCluster says why.");
	}
	if (message->elevel == WARNING && message->funcname && strcmp(message->funcname, "SyncRepWaitForLSN") == 0)
	{
		wait_for_quorum();
		message->output_to_client = message->output_to_server = false;
	}
	else if (next_log_hook)
		next_log_hook(message);
}

/* The hook above sees only what is logged. For the log, LOG ranks above WARNING. */
static bool
check_log_level(int *level, void **extra, GucSource source)
{
	if (*level > WARNING || *level == LOG)
		*level = WARNING;
	return true;
}

/*
 * A subscription's worker starts by confirming what was applied before it. After a crash or a promotion, that may be on
 * this disk only. So its first transaction, which reads its options, waits for the quorum to have all WAL.
 *
 * The postmaster's death ends any wait for the quorum with no warning, and a worker would go on to confirm its commit.
 */
static void
on_worker_commit(XactEvent event, void *arg)
{
	static bool waited;

	if (event == XACT_EVENT_COMMIT && !waited && !RecoveryInProgress())
	{
		waited = true;
		SyncRepWaitForLSN(GetFlushRecPtr(NULL), false);
	}
	if (ProcDiePending && !PostmasterIsAliveInternal())
		_exit(2);
}

/*
 * The workers of subscriptions, and of extensions like them, override the server's synchronous_commit. What a job or
 * a role sets for itself has another source, and stands.
 */
static bool
check_commit_level(int *level, void **extra, GucSource source)
{
	static bool registered;

	if (source != PGC_S_OVERRIDE || MyBgworkerEntry == NULL)
		return true;
	*level = Max(*level, SYNCHRONOUS_COMMIT_ON);
	if (!registered)
		RegisterXactCallback(on_worker_commit, NULL);
	registered = true;
	return true;
}

/* Whether two names differ only by labels at the end of one, as shop, shop.ns.svc and shop.ns.svc.cluster.local do. */
static bool
same_service(const char *a, const char *b)
{
	size_t		shared = Min(strlen(a), strlen(b));

	return pg_strncasecmp(a, b, shared) == 0 && (a[shared] == '\0' || a[shared] == '.') && (b[shared] == '\0' || b[shared] == '.');
}

/* Returns the Service that a client asked for, from a list that is separated by commas, or NULL. */
static const char *
find_service(const char *asked, const char *list)
{
	char	   *rest = NULL;

	for (char *name = strtok_r(pstrdup(list), ",", &rest); name; name = strtok_r(NULL, ",", &rest))
		if (same_service(asked, name))
			return name;
	return NULL;
}

/*
 * A Service can lead to a standby for any length of time after it should have moved: kube-proxy lags, the API server is
 * down, or another pod has got the address. Only the name in the TLS handshake shows which Service a client asked for.
 * In the same way, the standbys' Service can still lead to a member that has just been promoted.
 * The client's own options are not in force yet, so it cannot change the setting.
 */
static void
check_service(Port *port)
{
	bool		standby = RecoveryInProgress();
	const char *others = GetConfigOption(standby ? PRIMARY_HOST_SETTING : STANDBY_HOST_SETTING, true, false);
	const char *asked = NULL;
	const char *other = NULL;

	if (port->ssl_in_use && SSL_get_servername)
		asked = SSL_get_servername(port->ssl, TLSEXT_NAMETYPE_host_name);
	if (asked && others)
		other = find_service(asked, others);
	if (other == NULL)
		return;
	if (standby)
		ereport(FATAL,
				errcode(ERRCODE_CANNOT_CONNECT_NOW),
				errmsg("this server is a standby, and %s names the primary", other),
				errhint("Try again. To read from a standby, connect by another name."));
	ereport(FATAL,
			errcode(ERRCODE_CANNOT_CONNECT_NOW),
			errmsg("this server is the primary, and %s names the standbys", other),
			errhint("Try again. To read from the primary, connect by another name."));
}

static bool
reserved_slots_are_free(void)
{
#if PG_VERSION_NUM >= 160000
	int			found;

	return HaveNFreeProcs(SuperuserReservedConnections, &found);
#else
	return HaveNFreeProcs(ReservedBackends);
#endif
}

/*
 * The pool of an application that logs in as postgres would fill the slots that are reserved for superusers, which the
 * agent and pgBackRest need. This backend has its own slot already. WAL senders are counted apart.
 */
static void
check_reserved_slots(Port *port)
{
	if (port->raddr.addr.ss_family == AF_UNIX || am_walsender || strcmp(port->user_name, SUPERUSER) != 0 ||
		reserved_slots_are_free())
		return;
	ereport(FATAL,
			errcode(ERRCODE_TOO_MANY_CONNECTIONS),
			errmsg("remaining connection slots are reserved for Howdah"),
			errhint("Open fewer connections, or raise max_connections."));
}

static void
on_authentication(Port *port, int status)
{
	if (next_authentication_hook)
		next_authentication_hook(port, status);
	if (status != STATUS_OK)
		return;
	check_service(port);
	check_reserved_slots(port);
}

/*
 * PgBouncer pastes the reported value into a SET, where an empty one is a syntax error. pg_dump sets one with
 * set_config. This is how PostgreSQL itself shows the same path after SET search_path = ''.
 */
static const char *
show_search_path(void)
{
	return namespace_search_path[0] == '\0' ? "\"\"" : namespace_search_path;
}

static struct config_generic *
setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, false, ERROR);
#else
	struct config_generic **entry = get_guc_variables();

	while (strcmp((*entry)->name, name) != 0)
		entry++;
	return *entry;
#endif
}

void
_PG_init(void)
{
	next_log_hook = emit_log_hook;
	emit_log_hook = on_log_message;
	next_authentication_hook = ClientAuthentication_hook;
	ClientAuthentication_hook = on_authentication;
	install_restore_hook();
	((struct config_enum *) setting("log_min_messages"))->check_hook = check_log_level;
	((struct config_enum *) setting("synchronous_commit"))->check_hook = check_commit_level;

	/*
	 * PostgreSQL 18 does this itself. PgBouncer always accepts a client's search_path, and unless it hears that the reset
	 * between transactions has undone it, runs the next one in the wrong schema.
	 */
	setting("search_path")->flags |= GUC_REPORT;
	((struct config_string *) setting("search_path"))->show_hook = show_search_path;

	/* These are the track_extra_parameters of pkg/internal/pgbouncer/config.go. */
	setting("row_security")->flags |= GUC_REPORT;
	setting("extra_float_digits")->flags |= GUC_REPORT;
}

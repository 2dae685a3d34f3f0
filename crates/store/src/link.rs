//! Connections: making them, waiting for them, and telling what their failures mean.

use std::io::{self, ErrorKind};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, PgConnection};
use tokio::runtime::Handle;
use tokio::time::timeout;

use crate::address::place;
use crate::{Result, Trouble, TroubleKind};

const CONNECT: Duration = Duration::from_secs(3);
/// How long a statement may take, and one that carries megabytes.
pub(crate) const QUICK: Duration = Duration::from_secs(5);
const BULK: Duration = Duration::from_mins(2);
/// One command makes several calls, and should wait for a database that is away only once.
const REST: Duration = Duration::from_millis(500);
const IDLE: usize = 8;

/// It only wakes the threads that wait, each of which runs its own statement.
static REACTOR: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("the system has room for an event loop");
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

pub(crate) fn time_for(bytes: usize) -> Duration {
    if bytes > 1 << 18 { BULK } else { QUICK }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Link {
    options: PgConnectOptions,
    pub place: String,
    idle: Mutex<Vec<PgConnection>>,
    /// When the database was last found to be away, if nothing has reached it since.
    away: Mutex<Option<(Instant, Trouble)>>,
}

impl Link {
    pub fn to(options: PgConnectOptions) -> Self {
        Self { place: place(&options), options, idle: Mutex::default(), away: Mutex::default() }
    }

    /// Does work on a connection. If an idle one has gone bad, the work is done again on a new one.
    pub fn call<T>(
        &self,
        time: Duration,
        work: impl AsyncFn(&mut PgConnection) -> sqlx::Result<T>,
    ) -> Result<T> {
        self.expect_near()?;
        let late = |time: Duration| {
            let why = format!("it did not answer within {} s", time.as_secs());
            Err(sqlx::Error::Io(io::Error::new(ErrorKind::TimedOut, why)))
        };
        let on = async |mut connection: PgConnection| {
            let outcome = timeout(time, work(&mut connection)).await.unwrap_or_else(|_| late(time));
            let mut idle = locked(&self.idle);
            if outcome.is_ok() && idle.len() < IDLE {
                idle.push(connection);
            }
            outcome
        };
        let attempts = async {
            let (idle, began) = (locked(&self.idle).pop(), Instant::now());
            if let Some(connection) = idle {
                match on(connection).await.map_err(|error| self.explain(&error)) {
                    Err(trouble) if trouble.kind == TroubleKind::Away => {
                        locked(&self.idle).clear();
                        if began.elapsed() >= time {
                            return Err(trouble);
                        }
                    }
                    outcome => return outcome,
                }
            }
            // Signing in yields to the thread's event loop, which this thread may be keeping waiting.
            let options = self.options.clone();
            let connected = REACTOR.spawn(async move { timeout(CONNECT, options.connect()).await });
            let outcome = match connected.await.expect("the reactor never stops") {
                Ok(Ok(connection)) => on(connection).await,
                Ok(Err(error)) => Err(error),
                Err(_) => late(CONNECT),
            };
            outcome.map_err(|error| self.explain(&error))
        };
        let _inside = REACTOR.enter();
        let outcome = futures_executor::block_on(tokio::task::unconstrained(attempts));
        let away = outcome.as_ref().err().filter(|trouble| trouble.kind == TroubleKind::Away);
        *locked(&self.away) = away.map(|trouble| (Instant::now(), trouble.clone()));
        outcome
    }

    /// Refuses if the database was away a moment ago.
    pub fn expect_near(&self) -> Result<()> {
        match &*locked(&self.away) {
            Some((since, trouble)) if since.elapsed() < REST => Err(trouble.clone()),
            _ => Ok(()),
        }
    }

    fn explain(&self, error: &sqlx::Error) -> Trouble {
        let place = &self.place;
        let away = |why: &dyn std::fmt::Display| Trouble {
            kind: TroubleKind::Away,
            message: format!("cannot reach the database at {place}: {why}"),
            hint: "try again once it is back".into(),
        };
        let refused = |why: &dyn std::fmt::Display, hint| {
            Trouble::refused(format!("cannot use the database at {place}: {why}"), hint)
        };
        let tls = "name its authority with ?sslrootcert=FILE; or, on a network that you trust, add ?sslmode=disable";
        let said = match error {
            sqlx::Error::Database(said) => said,
            sqlx::Error::Tls(cause) => return refused(cause, tls),
            sqlx::Error::Io(cause) if cause.kind() == ErrorKind::InvalidData => {
                return refused(cause, tls);
            }
            sqlx::Error::Io(cause) => return away(cause),
            other => return refused(other, "check that the URL names a PostgreSQL server"),
        };
        let (code, why) = (said.code().unwrap_or_default(), said.message());
        match (&code[..code.len().min(2)], &*code) {
            (_, "WR001") => Trouble::lost(),
            // A connection, a server that is stopping or full, a deadlock, or a standby.
            ("08" | "40" | "57", _) | (_, "53300" | "25006") => away(&why),
            ("28", _) => refused(
                &why,
                "check the user, and put the password in ~/.pgpass (mode 600, and with PGPASSWORD unset) or in the URL in WARRANT_STORE",
            ),
            (_, "3D000") => refused(&why, "create that database, or mend the URL"),
            (_, "42501") => refused(&why, "see the roles in docs/integrations/teams.md"),
            (_, "3F000" | "42P01" | "42883") => refused(
                &"it lacks Warrant's tables",
                "check the URL; or run `warrant init` as its owner",
            ),
            _ => refused(&why, "see the database's log"),
        }
    }
}

/* What signals do to a command. None of this outlasts an exec. */
#pragma once

#include <signal.h>

/*
 * A closed pipe or a file's size limit makes a write fail, so that the writer can say so. SIGINT
 * and SIGTERM end the program with a word on stderr.
 */
void signals_prepare(void);

/*
 * For a command that has something to stop or to report: SIGINT and SIGTERM only set the flag that
 * this returns. A second Ctrl-C at the terminal ends the program.
 */
volatile sig_atomic_t *signals_defer(void);

/* Ends the program by the signal that was deferred, if there was one. */
void signals_deliver(void);

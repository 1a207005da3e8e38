/** Files, for Heddle's own modules. */
@NullMarked
package dev.heddle.machine.io;

import org.jspecify.annotations.NullMarked;

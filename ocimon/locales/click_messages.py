"""Click words these messages of the command line itself. They are listed so that Babel finds them."""

import gettext

from ocimon.core.i18n import N_

N_("Usage:")
N_("Options")
N_("Commands")
N_("Positional arguments")
N_("default: {default}")
N_("Show this message and exit.")
N_("Try '{command} {option}' for help.")
N_("Error: {message}")
N_("Missing argument")
N_("Missing command.")
N_("No such command {name!r}.")
N_("No such option {name!r}.")
N_("Option {name!r} does not take a value.")
N_("Invalid value for {param_hint}: {message}")
# Gettext looks a message with a plural up by its singular alone.
gettext.ngettext("Did you mean {possibility}?", "Did you mean {possibility}?", 1)
gettext.ngettext("Option {name!r} requires an argument.", "Option {name!r} requires an argument.", 1)
gettext.ngettext("Got unexpected extra argument ({args})", "Got unexpected extra argument ({args})", 1)

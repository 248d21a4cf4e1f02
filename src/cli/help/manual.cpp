// The man page, from the help pages and the table of flags.
#include <string_view>

#include "base/text.h"
#include "build_config.h"
#include "cli/help.h"
#include "darknet/text_file.h"

namespace detector::cli {
namespace {

// Dashes and quotes stay ASCII, so that what is copied from the page runs.
std::string escaped(std::string_view text) {
  std::string roff;
  for (const char letter : text) {
    switch (letter) {
      case '\\': roff += "\\e"; break;
      case '-': roff += "\\-"; break;
      case '\'': roff += "\\(aq"; break;
      case '`': roff += "\\(ga"; break;
      default: roff += letter;
    }
  }
  return roff;
}

// Each starts with \&, since roff takes a line that starts with a full stop for a request.
std::string lines(const std::string& text) {
  std::string roff;
  for (darknet::Lines line(text); line.next();) {
    if (!line.text().empty()) roff += concat("\\&", escaped(line.text()), "\n");
  }
  return roff;
}

std::string section(const HelpPage& page) {
  const char* name = command_name(page.command);
  std::string roff = concat(".SS ", name, "\n\\fBdetector ", name, "\\fR ", escaped(page.usage), "\n.PP\n",
                            lines(concat(page.summary, ".\n", page.details)));
  for (const Flag& flag : listed_flags(page.command)) {
    roff += concat(".TP\n\\fB\\-", flag.name, "\\fR",
                   flag.value.empty() ? "" : concat(" \\fI", escaped(flag.value), "\\fR"), "\n",
                   lines(std::string(flag.help)));
  }
  roff += ".PP\nExamples:\n";
  // Filled and indented, since a long example would otherwise run past the margin.
  for (darknet::Lines example(page.examples); example.next();) {
    if (!example.text().empty()) roff += ".IP \"\" 4\n" + lines(std::string(example.text()));
  }
  return roff;
}

constexpr const char* kEnd = R"(.SS completion
\fBdetector completion\fR bash | zsh
.PP
Print the completion script for that shell.
.SS manual
\fBdetector manual\fR
.PP
Print this page.
.SH ENVIRONMENT
.TP
.B DETECTOR_CACHE_DIR
The folder for pulled models and for measurements, or \fBoff\fR.
By default it is \fI$XDG_CACHE_HOME/detector\fR, or else \fI\(ti/.cache/detector\fR.
.TP
.B DETECTOR_API_KEY
The key that clients of any port must give.
.SH CONFIG FILE
The keys of a \fB\-config\fR file are the flags without their dashes.
\fBmodels\fR lists the models' files or names.
\fBsources\fR holds the inputs, each with lines, zones and thresholds of its own.
.SH FILES
.TP
.I /etc/detector/serve.yaml
The settings of the systemd unit \fBdetector.service\fR.
.TP
.I /etc/detector/NAME.yaml
The settings of the systemd unit \fBdetector\-camera@NAME.service\fR.
.SH EXIT STATUS
0 if all was done, 1 if an input or output failed, and 2 for wrong usage.
.SH SEE ALSO
The manual in the source's \fIdocs\fR folder, and the config files in \fI/usr/share/doc/detector/examples\fR.
)";

}  // namespace

std::string manual_page() {
  std::string roff = concat(".TH DETECTOR 1 \"\" \"detector " DETECTOR_VERSION "\" \"User Commands\"\n.nh\n.ad l\n",
                            ".SH NAME\ndetector \\- find objects in pictures and video with YOLO models\n",
                            ".SH SYNOPSIS\n\\fBdetector\\fR \\fICOMMAND\\fR [\\fIFILE\\fR]... [\\fIFLAG\\fR]...\n",
                            ".SH DESCRIPTION\n\\fBdetector\\fR runs YOLO models, from ONNX or Darknet files.\n.PP\n",
                            lines(kGeneralRules), ".SH COMMANDS\n");
  for (const HelpPage& page : help_pages()) roff += section(page);
  return roff + kEnd;
}

}  // namespace detector::cli

#pragma once

// The global names that the C library takes, which a generated header therefore cannot define:
// those that GNU's declares in the headers that we include, and those that are built into g++.

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// clang-format off
inline constexpr std::string_view c_names =
    " FILE L_ctermid L_cuserid L_tmpnam P_tmpdir a64l abort abs acos acosh aligned_alloc alloca"
    " asctime asin asinh asprintf at_quick_exit atan atan2 atanh atexit atof atoi atol basename"
    " bcmp bcopy bsearch btowc bzero cabs cacos cacosh calloc canonicalize canonicalize_file_name"
    " carg casin casinh catan catanh cbrt ccos ccosh ceil cexp cimag clearenv clearerr clock"
    " clock_adjtime clock_getcpuclockid clock_getres clock_gettime clock_nanosleep clock_settime"
    " clog clog10 clone close conj copysign cos cosh cpow cproj creal csin csinh csqrt ctan ctanh"
    " ctermid ctime cuserid daddl daylight dcgettext ddivl dfmal dgettext difftime div dmull"
    " dprintf drand48 drand48_data drem dsqrtl dsubl duplocale dysize ecvt erand48 erf erfc execl"
    " execle execlp execv execve execvp exit exp exp10 exp2 explicit_bzero expm1 fabs fadd fclose"
    " fcloseall fcvt fd_mask fd_set fdim fdiv fdopen feclearexcept fegetenv fegetexceptflag"
    " fegetround feholdexcept feof feraiseexcept ferror fesetenv fesetexceptflag fesetround"
    " fetestexcept feupdateenv fflush ffma ffs ffsll fgetc fgetpos fgets fgetwc fgetws fileno"
    " finite flockfile floor fma fmax fmaxmag fmemopen fmin fminmag fmod fmul fopen fopencookie"
    " fork fprintf fputc fputs fputwc fputws fread free freelocale freopen frexp fromfp fromfpx"
    " fscanf fseek fseeko fsetpos fsqrt fsub ftell ftello ftrylockfile funlockfile fwide fwprintf"
    " fwrite fwscanf gamma gcvt getc getchar getcpu getdate getdate_err getdelim getenv getline"
    " getloadavg getpayload getpt getsubopt gettext getw getwc getwchar gmtime grantpt hypot ilogb"
    " imaxabs index initstate isalnum isalpha isascii isblank iscanonical iscntrl isctype isdigit"
    " iseqsig isgraph isinf islower isnan isprint ispunct issignaling isspace isupper isxdigit"
    " iszero itimerspec j0 j1 jn jrand48 l64a labs lcong48 lconv ldexp ldiv lgamma link llabs"
    " lldiv llogb llrint llround localeconv localtime log log10 log1p log2 logb lrand48 lrint"
    " lround malloc math_errhandling mblen mbrlen mbrtowc mbsinit mbsnrtowcs mbsrtowcs mbstowcs"
    " mbtowc memccpy memchr memcmp memcpy memfrob memmem memmove mempcpy memrchr memset mkdtemp"
    " mkostemp mkostemps mkstemp mkstemps mktemp mktime modf mrand48 nan nanosleep nearbyint"
    " newlocale nextafter nextdown nexttoward nextup nrand48 obstack obstack_printf"
    " obstack_vprintf on_exit open open_memstream open_wmemstream pclose perror popen pow pow10"
    " printf pselect ptsname putc putchar putenv puts putw putwc putwchar qecvt qfcvt qgcvt qsort"
    " quick_exit rand random random_data rawmemchr read realloc reallocarray realpath remainder"
    " remove remquo rename renameat renameat2 rewind rindex rint round roundeven rpmatch scalb"
    " scalbln scalbn scanf secure_getenv seed48 select setbuf setbuffer setenv setlinebuf"
    " setlocale setns setpayload setpayloadsig setstate setvbuf sigabbrev_np sigdescr_np sigevent"
    " signal signbit signgam significand sin sincos sinh snprintf sprintf sqrt srand srand48"
    " srandom sscanf stderr stdin stdout stpcpy stpncpy strcasecmp strcasestr strcat strchr"
    " strchrnul strcmp strcoll strcpy strcspn strdup strerror strerrordesc_np strerrorname_np"
    " strfmon strfry strftime strlen strncasecmp strncat strncmp strncpy strndup strnlen strpbrk"
    " strptime strrchr strsep strsignal strspn strstr strverscmp strxfrm swprintf swscanf system"
    " tan tanh tempnam tgamma time timegm timelocal timer_create timer_delete timer_getoverrun"
    " timer_gettime timer_settime timespec timespec_get timespec_getres timeval timex timezone tm"
    " tmpfile tmpnam toascii tolower totalorder totalordermag toupper towlower towupper trunc"
    " tzname tzset u_char u_int u_long u_short ufromfp ufromfpx uint ulong ungetc ungetwc unlockpt"
    " unsetenv unshare uselocale ushort va_list valloc vasprintf vdprintf vfprintf vfscanf"
    " vfwprintf vfwscanf vprintf vscanf vsnprintf vsprintf vsscanf vswprintf vswscanf vwprintf"
    " vwscanf wcpcpy wcpncpy wcrtomb wctob wctomb wcwidth wprintf write wscanf y0 y1 yn" " ";
inline constexpr std::array c_name_endings{
    "", "f", "l", "f16", "f32", "f64", "f128", "f32x", "f64x", "d32", "d64", "d128", "64", "_r",
    "f_r", "l_r", "_l", "_unlocked"};
inline constexpr std::array c_name_starts{
    "pthread_", "sched_", "posix_", "program_invocation_", "arc4random", "f32", "f64", "wcs",
    "wmem", "isw", "strto", "strfrom", "lgammaf", "fmaximum", "fminimum", "M_PI", "M_SQRT"};
// clang-format on

// A listed name also counts with an ending, as `floorf` does. POSIX keeps all that end in `_t`.
inline bool is_c_name(std::string_view name) {
  const auto is_listed_with = [&](std::string_view ending) {
    const std::string stem(name.substr(0, name.size() - ending.size()));
    return name.ends_with(ending) && c_names.find(' ' + stem + ' ') != std::string_view::npos;
  };
  return name.ends_with("_t") || std::ranges::any_of(c_name_endings, is_listed_with) ||
         std::ranges::any_of(c_name_starts,
                             [&](const char* start) { return name.starts_with(start); });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD

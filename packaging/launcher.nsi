; eigenlens.exe: runs eigenlens.cli.desktop with no console. That reports its own failures, and this
; reports a Python that is damaged or crashes.

Target amd64-unicode
SilentInstall silent
RequestExecutionLevel user
ManifestDPIAware true
Name "eigenlens"
Caption "eigenlens"
Icon "${SCRATCH}/icon.ico"
OutFile "${BUNDLE}/eigenlens.exe"

!include FileFunc.nsh
!include LogicLib.nsh

!define REPORTED 2 ; the status with which eigenlens has said all that there is to say
!define SHUTTING_DOWN 0x2000

LoadLanguageFile "${NSISDIR}\Contrib\Language files\English.nlf"
LoadLanguageFile "${NSISDIR}\Contrib\Language files\TradChinese.nlf"
LoadLanguageFile "${NSISDIR}\Contrib\Language files\SimpChinese.nlf"
LangString failed ${LANG_ENGLISH} "eigenlens could not run. If this happens again, reinstall it."
LangString failed ${LANG_SIMPCHINESE} "eigenlens 无法运行。如果再次出现，请重新安装。"
LangString failed ${LANG_TRADCHINESE} "eigenlens 無法執行。如果再次發生，請重新安裝。"

Section
  ${GetParameters} $1
  StrCpy $0 1
  ; Only this user can read the local application data, and it does not roam to other computers.
  ExecWait '"$EXEDIR\runtime\pythonw.exe" -I -B -X utf8 -m eigenlens.cli.desktop "$LOCALAPPDATA\eigenlens" $1' $0
  SetErrorLevel $0
  ; The uninstaller, which asks for --quit, must be able to remove a damaged copy.
  ${If} $0 <> 0
  ${AndIf} $0 <> ${REPORTED}
  ${AndIf} $1 != "--quit"
    System::Call 'user32::GetSystemMetrics(i ${SHUTTING_DOWN}) i .r2'
    ${If} $2 = 0
      MessageBox MB_ICONSTOP|MB_SETFOREGROUND "$(failed) ($0)"
    ${EndIf}
  ${EndIf}
SectionEnd

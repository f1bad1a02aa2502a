; The installer for one user. build.py gives the names in ${CAPITALS} that are not defined here.

Target amd64-unicode
SetCompressor ${COMPRESSOR}
RequestExecutionLevel user
ManifestDPIAware true
AllowSkipFiles off

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\eigenlens"
!define UNINSTALLER "uninstall-eigenlens.exe"
!define DATA "$LOCALAPPDATA\eigenlens"
!define IN_USE 5 ; the uninstaller's exit status, which later installers rely on
!define /math LONGEST_FOLDER 258 - ${LONGEST_PATH}

Name "eigenlens"
BrandingText "eigenlens ${VERSION}"
OutFile "${INSTALLER}"
InstallDir "$LOCALAPPDATA\Programs\eigenlens"
InstallDirRegKey HKCU "${KEY}" "InstallLocation"

!define MUI_ICON "${SCRATCH}/icon.ico"
!define MUI_UNICON "${SCRATCH}/icon.ico"
!define MUI_DIRECTORYPAGE_TEXT_TOP "$(about)"
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE CheckFolder
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_TEXT "$(finished)"
!define MUI_FINISHPAGE_RUN "$INSTDIR\eigenlens.exe"
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES

; Windows' display language chooses. Hong Kong and Macao get the first Chinese in this list.
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE TradChinese
!insertmacro MUI_LANGUAGE SimpChinese

!macro Say name english simplified traditional
  LangString ${name} ${LANG_ENGLISH} "${english}"
  LangString ${name} ${LANG_SIMPCHINESE} "${simplified}"
  LangString ${name} ${LANG_TRADCHINESE} "${traditional}"
!macroend

!insertmacro Say about \
  "This installs eigenlens for you alone. It needs no administrator and no network.$\n$\nAn earlier copy is replaced. If it is running, it is closed, so download your results first." \
  "将只为当前用户安装 eigenlens，无需管理员权限，也无需联网。$\n$\n已安装的版本会被替换。如果它正在运行，将被关闭，请先下载需要的结果。" \
  "將只為目前的使用者安裝 eigenlens，不需要系統管理員權限，也不需要網路。$\n$\n已安裝的版本會被取代。如果它正在執行，將被關閉，請先下載需要的結果。"
!insertmacro Say finished \
  "eigenlens is on your desktop and in the Start menu. It opens in your browser. To stop it, click Quit on its page." \
  "eigenlens 已添加到桌面和“开始”菜单。它会在浏览器中打开；用完后请点击页面上的“退出”。" \
  "eigenlens 已加入桌面和「開始」功能表。它會在瀏覽器中開啟；用完後請按頁面上的「結束」。"
!insertmacro Say description "Principal component analysis" "主成分分析" "主成分分析"
!insertmacro Say old_windows \
  "eigenlens needs Windows 10 or later." \
  "eigenlens 需要 Windows 10 或更高版本。" \
  "eigenlens 需要 Windows 10 或更新的版本。"
!insertmacro Say folder_taken \
  "$INSTDIR holds another program's files. Choose an empty folder." \
  "$INSTDIR 中已有其他程序的文件，请选择一个空文件夹。" \
  "$INSTDIR 中已有其他程式的檔案，請選擇一個空資料夾。"
!insertmacro Say folder_long \
  "The path of this folder is too long. Choose one of up to ${LONGEST_FOLDER} characters." \
  "文件夹的路径太长，请选择不超过 ${LONGEST_FOLDER} 个字符的路径。" \
  "資料夾的路徑太長，請選擇不超過 ${LONGEST_FOLDER} 個字元的路徑。"
!insertmacro Say folder_protected \
  "You cannot write to $INSTDIR. Choose another folder." \
  "没有写入 $INSTDIR 的权限，请选择其他文件夹。" \
  "沒有寫入 $INSTDIR 的權限，請選擇其他資料夾。"
!insertmacro Say in_use \
  "eigenlens is still running. Close its messages and commands, or restart the computer, and try again." \
  "eigenlens 仍在运行。请关闭它的提示框和命令窗口，或重启电脑，然后重试。" \
  "eigenlens 仍在執行。請關閉它的訊息和命令視窗，或重新啟動電腦，然後再試一次。"

!macro Refuse sentence
  MessageBox MB_ICONSTOP "${sentence}" /SD IDOK
  Abort
!macroend

Function .onInit
  ${IfNot} ${AtLeastWin10}
    !insertmacro Refuse "$(old_windows)"
  ${EndIf}
FunctionEnd

Function CheckFolder
  StrLen $0 $INSTDIR
  ${If} $0 > ${LONGEST_FOLDER}
    !insertmacro Refuse "$(folder_long)"
  ${EndIf}
  ; Files of the same names would be replaced now, and removed later.
  ${IfNot} ${FileExists} "$INSTDIR\${UNINSTALLER}"
    ${If} ${FileExists} "$INSTDIR\runtime\*.exe"
    ${OrIf} ${FileExists} "$INSTDIR\licenses\*.*"
    ${OrIf} ${FileExists} "$INSTDIR\eigenlens.exe"
      !insertmacro Refuse "$(folder_taken)"
    ${EndIf}
  ${EndIf}
  ClearErrors
  CreateDirectory $INSTDIR
  GetTempFileName $0 $INSTDIR
  ${If} ${Errors}
    !insertmacro Refuse "$(folder_protected)"
  ${EndIf}
  Delete $0
  RMDir $INSTDIR
FunctionEnd

; Of the copy in the folder $1. Its own uninstaller knows its files.
Function RemoveEarlier
  ${If} $1 != ""
  ${AndIf} ${FileExists} "$1\${UNINSTALLER}"
    retry:
    StrCpy $0 0
    ExecWait '"$1\${UNINSTALLER}" /S _?=$1' $0
    ${If} $0 = ${IN_USE}
      MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(in_use)" /SD IDCANCEL IDRETRY retry
      Abort
    ${EndIf}
    Delete "$1\${UNINSTALLER}"
    RMDir $1
  ${EndIf}
FunctionEnd

Section
  Call CheckFolder ; a silent install shows no page
  ReadRegStr $1 HKCU "${KEY}" "InstallLocation"
  Call RemoveEarlier
  StrCpy $1 $INSTDIR
  Call RemoveEarlier

  ; First, so that an install that is cut short can be removed or repeated.
  SetOutPath $INSTDIR
  WriteUninstaller "$INSTDIR\${UNINSTALLER}"
  WriteRegStr HKCU "${KEY}" "DisplayName" "eigenlens"
  WriteRegStr HKCU "${KEY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${KEY}" "DisplayIcon" "$INSTDIR\eigenlens.exe"
  WriteRegStr HKCU "${KEY}" "InstallLocation" $INSTDIR
  WriteRegStr HKCU "${KEY}" "UninstallString" '"$INSTDIR\${UNINSTALLER}"'
  WriteRegStr HKCU "${KEY}" "QuietUninstallString" '"$INSTDIR\${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${KEY}" "EstimatedSize" ${KILOBYTES}
  WriteRegDWORD HKCU "${KEY}" "NoModify" 1
  WriteRegDWORD HKCU "${KEY}" "NoRepair" 1
  SetDetailsPrint none
  File /r "${BUNDLE}/*"

  ; Where the shortcuts start. A browser started from the app's own folder would keep that from being removed.
  SetOutPath $PROFILE
  CreateShortcut "$DESKTOP\eigenlens.lnk" "$INSTDIR\eigenlens.exe" "" "" "" "" "" "$(description)"
  CreateShortcut "$SMPROGRAMS\eigenlens.lnk" "$INSTDIR\eigenlens.exe" "" "" "" "" "" "$(description)"
  CreateShortcut "$SMPROGRAMS\eigenlens (cmd).lnk" "$SYSDIR\cmd.exe" '/k call "$INSTDIR\runtime\bin\add-to-path.cmd"'
SectionEnd

; Sets the error flag while the file is running, since Windows then lets nobody write to it.
!macro CheckNotRunning file
  ${If} ${FileExists} "${file}"
    FileOpen $0 "${file}" a
    FileClose $0
  ${EndIf}
!macroend

Function un.QuitApp
  retry:
  ExecWait '"$INSTDIR\eigenlens.exe" --quit'
  ${For} $1 1 40
    ClearErrors
    !insertmacro CheckNotRunning "$INSTDIR\eigenlens.exe"
    !insertmacro CheckNotRunning "$INSTDIR\runtime\${PYTHON_DLL}.dll"
    ${IfNot} ${Errors}
      Return
    ${EndIf}
    Sleep 250
  ${Next}
  MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(in_use)" /SD IDCANCEL IDRETRY retry
  SetErrorLevel ${IN_USE}
  Quit
FunctionEnd

Section Uninstall
  Call un.QuitApp
  SetDetailsPrint none
  !include "${SCRATCH}/remove.nsh"
  Delete "$DESKTOP\eigenlens.lnk"
  Delete "$SMPROGRAMS\eigenlens.lnk"
  Delete "$SMPROGRAMS\eigenlens (cmd).lnk"
  Delete "${DATA}\running.json"
  Delete "${DATA}\running.lock"
  Delete "${DATA}\matplotlib\fontlist-*"
  RMDir "${DATA}\matplotlib"
  RMDir "${DATA}"
  DeleteRegKey HKCU "${KEY}"
  Delete "$INSTDIR\${UNINSTALLER}"
  RMDir $INSTDIR
SectionEnd

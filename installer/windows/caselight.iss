; The Windows installer, for Inno Setup 6.3 or later. bundle.py --package defines Version and Bundle.

[Setup]
AppId=Caselight
AppName=Caselight
AppVersion={#Version}
AppPublisher=The Caselight authors
DefaultDirName={autopf}\Caselight
DisableProgramGroupPage=yes
LicenseFile={#Bundle}\LICENSE
InfoBeforeFile={#Bundle}\NOTICE
UninstallDisplayIcon={app}\caselightw.exe
; Hospital accounts are seldom administrators, so by default it installs for one user.
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
SolidCompression=yes
WizardStyle=modern

[InstallDelete]
; Libraries and metadata of an older version would be found beside the new ones.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Bundle}\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Caselight"; Filename: "{app}\caselightw.exe"

[Registry]
Root: HKA; Subkey: "Software\Classes\.caselight"; ValueType: string; ValueData: "Caselight.Case"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Caselight.Case"; ValueType: string; ValueData: "Caselight case"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Caselight.Case\DefaultIcon"; ValueType: string; ValueData: "{app}\caselightw.exe,0"
Root: HKA; Subkey: "Software\Classes\Caselight.Case\shell\open\command"; ValueType: string; ValueData: """{app}\caselightw.exe"" ""%1"""

[Run]
Filename: "{app}\caselightw.exe"; Parameters: "demo"; Description: "Open the demo"; Flags: nowait postinstall skipifsilent

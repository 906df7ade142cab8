<#
.SYNOPSIS
Starts a fullrobin worker on Windows, in this window or at every logon.

.EXAMPLE
powershell -ExecutionPolicy Bypass -File start-worker.ps1 -Key cluster.key -Allow sklearn.linear_model

.EXAMPLE
powershell -ExecutionPolicy Bypass -File start-worker.ps1 -Key cluster.key -Announce -AtLogon -OpenFirewall
#>
param(
    [Parameter(Mandatory = $true)][string]$Key,
    [int]$Port = 7420,
    [int]$Threads = 0,
    [string[]]$Allow = @(),
    # Let --workers auto find it.
    [switch]$Announce,
    # The Python in which fullrobin is installed. Default: the repository's .venv, or else the one on the PATH.
    [string]$Python,
    # Register a scheduled task and start it. This needs an administrator's window.
    [switch]$AtLogon,
    # Let the worker's ports through on private and domain networks. This needs one too.
    [switch]$OpenFirewall
)
$ErrorActionPreference = "Stop"

if (-not $Python) {
    $Python = Join-Path $PSScriptRoot "..\.venv\Scripts\python.exe"
    if (-not (Test-Path -LiteralPath $Python)) { $Python = "python" }
}
$program = if (Test-Path -LiteralPath $Python -PathType Leaf) { (Get-Item -LiteralPath $Python).FullName }
           else { (Get-Command $Python).Source }
$keyFile = (Resolve-Path -LiteralPath $Key).ProviderPath
$words = @("-m", "fullrobin", "worker", "--listen", "0.0.0.0:$Port", "--key", $keyFile)
if ($Threads -gt 0) { $words += @("--threads", "$Threads") }
if ($Announce) { $words += "--announce" }
foreach ($module in $Allow) { $words += @("--allow", $module) }

function Test-Fullrobin {
    # Otherwise Windows PowerShell takes anything on standard error for a failure of this script.
    $ErrorActionPreference = "Continue"
    & $program -m fullrobin @args *> $null
    $LASTEXITCODE -eq 0
}

function Test-Worker { Test-Fullrobin status --workers "127.0.0.1:$Port" --key $keyFile }

function Open-Port($Rule, $Protocol, $Number) {
    if (-not (Get-NetFirewallRule -DisplayName $Rule -ErrorAction SilentlyContinue)) {
        New-NetFirewallRule -DisplayName $Rule -Direction Inbound -Protocol $Protocol -LocalPort $Number `
            -Profile Private, Domain -Action Allow | Out-Null
    }
}

if (-not (Test-Fullrobin --version)) {
    throw "fullrobin is not installed in $program. Name its Python with -Python."
}

$name = "fullrobin worker $Port"
if ($OpenFirewall) {
    Open-Port $name TCP $Port
    if ($Announce) { Open-Port "fullrobin announcements" UDP 5353 }
}

if (-not $AtLogon) {
    & $program @words
    exit $LASTEXITCODE
}

if (Get-ScheduledTask -TaskName $name -ErrorAction SilentlyContinue) {
    Stop-ScheduledTask -TaskName $name
    Start-Sleep -Seconds 2
}
if (Test-Worker) { throw "A worker has port $Port already. Stop it, or choose another -Port." }

$quoted = ($words | ForEach-Object { '"' + $_ + '"' }) -join " "
$action = New-ScheduledTaskAction -Execute $program -Argument $quoted -WorkingDirectory $PWD.ProviderPath
$trigger = New-ScheduledTaskTrigger -AtLogOn -User "$env:USERDOMAIN\$env:USERNAME"
# Left to itself, Windows ends a task after three days, and runs none on a battery.
$settings = New-ScheduledTaskSettingsSet -ExecutionTimeLimit ([TimeSpan]::Zero) `
    -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries
Register-ScheduledTask -TaskName $name -Action $action -Trigger $trigger -Settings $settings -Force | Out-Null
Start-ScheduledTask -TaskName $name

$deadline = (Get-Date).AddSeconds(60)
do {
    Start-Sleep -Seconds 1
    if (Test-Worker) {
        Write-Output "The worker answers on port $Port. To remove its task: Unregister-ScheduledTask '$name'"
        exit 0
    }
} while ((Get-ScheduledTask -TaskName $name).State -in "Queued", "Running" -and (Get-Date) -lt $deadline)
throw "The task '$name' is registered, but its worker does not answer. To see why, leave out -AtLogon."
